-- An invented clinic. Every text column is as tight as its longest value allows.
CREATE EXTENSION hstore;
CREATE TYPE gender AS ENUM ('female', 'male');
CREATE TYPE faith AS ENUM ('Jain', 'Sikh', 'Shinto', 'None');
CREATE TYPE illness AS ENUM ('asthma', 'diabetes', 'gout', 'migraine');
CREATE TYPE postal_address AS (street varchar(22), city varchar(9), is_verified boolean);
CREATE DOMAIN email AS varchar(40) CHECK (VALUE ~ '^[^@\s]+@[^@\s]+\.[a-z]+$');
CREATE DOMAIN phone AS varchar(14) CHECK (VALUE ~ '^\(\d{3}\) \d{3}-\d{4}$');

CREATE TABLE patients (
    patient_id integer PRIMARY KEY,
    guid uuid NOT NULL UNIQUE,
    title varchar(3) NOT NULL CHECK (title IN ('Mr.', 'Ms.')),
    first_name varchar(9) NOT NULL CHECK (first_name <> ''),
    last_name varchar(10) NOT NULL CHECK (last_name <> ''),
    gender gender NOT NULL,
    religion faith,
    birth_date date NOT NULL CHECK (birth_date BETWEEN '1900-01-01' AND '2025-01-01'),
    email email NOT NULL UNIQUE,
    ssn char(11) NOT NULL UNIQUE CHECK (ssn ~ '^\d{3}-\d{2}-\d{4}$'),
    street varchar(22) NOT NULL,
    city varchar(9) NOT NULL,
    postal_code varchar(8) NOT NULL CHECK (postal_code ~ '^(\d{4,6}|\d{3}-\d{4})$'),
    country char(2) NOT NULL,
    is_smoker boolean NOT NULL,
    last_login_ip inet,
    photo bytea,
    phones phone[] NOT NULL,
    other_emails email[] NOT NULL,
    diagnoses illness[] NOT NULL,
    attrs hstore NOT NULL CHECK (attrs -> 'tier' IN ('gold', 'basic') AND attrs ? 'next_of_kin'),
    profile jsonb NOT NULL CHECK (jsonb_typeof(profile -> 'visits') = 'number'),
    billing_address postal_address,
    search tsvector NOT NULL,
    CHECK ((title = 'Mr.') = (gender = 'male'))
);

CREATE TABLE staff (
    username varchar(12) PRIMARY KEY CHECK (username ~ '^[a-z]+\d*$'),
    full_name varchar(20) NOT NULL UNIQUE,
    manager varchar(12) REFERENCES staff,
    password char(8) NOT NULL,
    age smallint NOT NULL CHECK (age BETWEEN 16 AND 80),
    salary numeric(7, 2) NOT NULL CHECK (salary > 0),
    bonus numeric(6, 2) NOT NULL CHECK (bonus >= 0),
    total numeric(8, 2) NOT NULL CHECK (total = salary + bonus),
    left_on date NOT NULL
);

CREATE TABLE visits (
    visit_id integer PRIMARY KEY,
    patient_ssn char(11) NOT NULL REFERENCES patients (ssn),
    doctor varchar(20) NOT NULL REFERENCES staff (full_name),
    during tsrange NOT NULL,
    status varchar(6) NOT NULL CHECK (status IN ('booked', 'done')),
    readings integer[] NOT NULL,
    cc text CHECK (cc ~ '^[^@; ]+@[^@; ]+(; [^@; ]+@[^@; ]+)+$'),
    notes varchar(48),
    referral xml
);
