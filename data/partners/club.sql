--
-- PostgreSQL database dump
--

SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;

CREATE TABLE public.riders (
    rider_id integer NOT NULL,
    first_name character varying(12) NOT NULL,
    last_name character varying(12) NOT NULL,
    email character varying(32) NOT NULL,
    birth_date date
);

CREATE TABLE public.rides (
    ride_id integer NOT NULL,
    rider_email character varying(32) NOT NULL,
    kilometres numeric(4,1) NOT NULL
);

COPY public.riders (rider_id, first_name, last_name, email, birth_date) FROM stdin;
1	Hedwig	Quillfeather	hedwig.q@example.org	1984-05-17
2	Barnaby	Vandersloo	barnaby.v@example.net	1991-11-02
3	Philippa	Oyelaran	philippa.o@example.com	\N
4	Korbinian	Zwetschke	korbinian.z@example.org	1977-02-23
\.

COPY public.rides (ride_id, rider_email, kilometres) FROM stdin;
1	hedwig.q@example.org	42.5
2	philippa.o@example.com	18.0
3	hedwig.q@example.org	63.2
4	korbinian.z@example.org	27.9
\.

ALTER TABLE ONLY public.riders
    ADD CONSTRAINT riders_pkey PRIMARY KEY (rider_id);

ALTER TABLE ONLY public.riders
    ADD CONSTRAINT riders_email_key UNIQUE (email);

ALTER TABLE ONLY public.rides
    ADD CONSTRAINT rides_rider_email_fkey FOREIGN KEY (rider_email) REFERENCES public.riders(email);

--
-- PostgreSQL database dump complete
--
