"""librdkafka's mock cluster and a registry on 127.0.0.1, with confluent-kafka's own clients."""

import json
from contextlib import closing, contextmanager

import yaml
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from catalog_pipeline_tests.registries.server import RegistryServer
from catalog_pipeline_tests.servers.processes import free_port

PARTITIONS = range(4)  # of each topic of the mock


class Kafka:
    def __init__(self, project, server, registry):
        self.project, self.server, self.registry = project, server, registry
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 0, "linger.ms": 1})
        [broker] = self._producer.list_topics(timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def stop(self):
        self._producer = None

    def configure(self, cluster=(), mappings=(), **top):
        registry = {"type": "confluent", "url": self.server.url, "retries": 0, "mappings": dict(mappings)}
        cluster = {"servers": self.address, "registry": "schemas", **dict(cluster)}
        config = {"registries": {"schemas": registry}, "kafka": {"main": cluster}, **top}
        self.project.file.write_text(yaml.safe_dump(config, sort_keys=False))

    def create(self, topic):
        assert self._producer.list_topics(topic, timeout=10).topics[topic].partitions

    def topics(self):
        return sorted(self._producer.list_topics(timeout=10).topics)

    def send(self, topic, *values, serializer=None, partition=0, key=None, headers=()):
        """Without a serializer, a dict is sent as JSON."""
        for value in values:
            context = SerializationContext(topic, MessageField.VALUE, list(headers))
            if serializer:
                value = serializer(value, context)
            elif isinstance(value, dict):
                value = json.dumps(value)
            self._producer.produce(topic, value, key, partition, headers=context.headers)
        assert self._producer.flush(10) == 0

    def avro(self, schema, **conf):
        return AvroSerializer(self.registry, json.dumps(schema), conf=conf)

    def messages(self, topic):
        with self._consumer("tests") as consumer:
            consumer.assign([TopicPartition(topic, partition, 0) for partition in PARTITIONS])
            found, ended = [], set()
            while len(ended) < len(PARTITIONS):
                message = consumer.poll(10)
                if message.error():
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    ended.add(message.partition())
                else:
                    found.append(message)
        return found

    def values(self, topic, deserializer):
        context = SerializationContext(topic, MessageField.VALUE)
        return [deserializer(message.value(), context) for message in self.messages(topic)]

    def committed(self, topic, group):
        """By partition, where there is an offset above zero."""
        with self._consumer(group) as consumer:
            found = consumer.committed([TopicPartition(topic, partition) for partition in PARTITIONS], 10)
        return {each.partition: each.offset for each in found if each.offset > 0}

    def _consumer(self, group):
        options = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return closing(Consumer({"bootstrap.servers": self.address, "group.id": group, **options}))


@contextmanager
def running(project):
    with RegistryServer() as server, SchemaRegistryClient({"url": server.url}) as registry:
        kafka = Kafka(project, server, registry)
        yield kafka
        kafka.stop()


def absent_broker():
    return f"127.0.0.1:{free_port()}"
