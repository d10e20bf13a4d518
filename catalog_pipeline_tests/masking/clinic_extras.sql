-- What a real database has around the tables of clinic.sql.
CREATE ROLE tzwetschke;
CREATE SCHEMA "Billing";
CREATE TYPE "Billing".stage AS ENUM ('In Progress', 'Paid', 'Written Off');
CREATE TABLE "Billing"."Invoices" (
    "Invoice No" integer GENERATED ALWAYS AS IDENTITY,
    issued date NOT NULL,
    payer_email email NOT NULL DEFAULT 'hedwig.quillfeather@post.test',
    stage "Billing".stage NOT NULL DEFAULT 'In Progress',
    amount numeric(6, 2),
    doubled numeric GENERATED ALWAYS AS (amount * 2) STORED,
    flags bit varying(4),
    template text,
    PRIMARY KEY ("Invoice No", issued)
) PARTITION BY RANGE (issued);
CREATE TABLE "Billing".old PARTITION OF "Billing"."Invoices" FOR VALUES FROM ('2020-01-01') TO ('2024-01-01');
CREATE TABLE "Billing".new PARTITION OF "Billing"."Invoices" DEFAULT;
INSERT INTO "Billing"."Invoices" (issued, payer_email, amount, flags, template)
SELECT date '2023-11-01' + patient_id, email, patient_id / 4.0, B'101', E'a\\b\tc\n\\.\n-- it''s; "$$" /*'
FROM patients;
ALTER TABLE "Billing"."Invoices" ADD FOREIGN KEY (payer_email) REFERENCES patients (email);
CREATE TABLE logins (username varchar(12) REFERENCES staff) PARTITION BY HASH (username);
CREATE TABLE logins_0 PARTITION OF logins FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE logins_1 PARTITION OF logins FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO logins SELECT username FROM staff;
ALTER TABLE visits OWNER TO tzwetschke;
GRANT SELECT, INSERT ON staff TO tzwetschke;
CREATE UNIQUE INDEX ON patients (lower(email));

COMMENT ON TABLE visits IS 'Ask Hedwig Quillfeather before you change the table';
CREATE VIEW open_invoices AS SELECT * FROM "Billing"."Invoices" WHERE stage = 'In Progress';
CREATE VIEW favourites AS
SELECT to_char(birth_date, 'YYYY-MM-DD') FROM patients WHERE last_name = 'Quillfeather' OR country = 'Canada';
CREATE FUNCTION greeting() RETURNS text LANGUAGE plpgsql AS $body$
BEGIN
    -- Hedwig Quillfeather wrote this; call (212) 555-0187 if it's broken
    INSERT INTO visits (visit_id) SELECT 0 WHERE false;
    RETURN 'Kind regards, Hedwig Quillfeather';
END $body$;
SELECT lo_from_bytea(0, 'A letter to Hedwig Quillfeather');
