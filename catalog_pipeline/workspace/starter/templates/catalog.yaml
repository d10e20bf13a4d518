# Paths are relative to this file.
state: .catalog

sources:
  partners:
    path: data/partners
    schedule: "0 6 * * *"
    sensor: false  # true: also run when files arrive
    datasets:
      customers:
        rules:
          unique: [customer_id]
          required: [email]

  # A format of one's own, through four flows.
  legacy:
    path: data/legacy
    flows: fixed_width
    options:
      datasets:
        members:
          files: "members_*.txt"
          columns: {member_no: 6, full_name: 28, phone: 14, tier: 6}

registries:
  shop:
    type: folder  # or confluent, glue, repository
    path: data/registry
    mappings:
      avro: data/mappings/avro.json
      json: data/mappings/json.json
      protobuf: data/mappings/protobuf.json

  # With no mapping yet: set one in the console, under Dataset activation, or through the API.
  billing:
    type: folder
    path: data/billing

pipelines:
  large_payments:
    input: data/partners/payments.avro
    where: amount > 100
    transforms:
      - mask: [card_number]
    output: converted/large_payments.parquet

masking:
  new_fields: redact  # or hold, or trust
  targets:
    test:
      path: masked
