-- An invented shop, with what a real database has around its tables.
CREATE TABLE customers (
    customer_id int unsigned AUTO_INCREMENT PRIMARY KEY,
    first_name varchar(9) NOT NULL,
    last_name varchar(12) CHARACTER SET latin1 NOT NULL,
    email varchar(32) NOT NULL UNIQUE COMMENT 'Checked by Hedwig Quillfeather',
    gender enum('F', 'M') NOT NULL,
    birth_date date NOT NULL CHECK (birth_date > '1900-01-01'),
    ssn char(11) NOT NULL UNIQUE CHECK (ssn REGEXP '^[0-9]{3}-[0-9]{2}-[0-9]{4}$'),
    salary decimal(7, 2) NOT NULL,
    is_active bit(1) NOT NULL,
    interests set('Garden', 'Home Cinema') NOT NULL,
    profile json,
    photo blob,
    location point NOT NULL,
    SPATIAL KEY (location)
) COMMENT 'Kept by Hedwig Quillfeather';
CREATE TABLE `order lines` (
    line_id int PRIMARY KEY,
    buyer varchar(32) NOT NULL,
    token binary(16),
    template text,
    doubled int AS (line_id * 2) VIRTUAL,
    FOREIGN KEY (buyer) REFERENCES customers (email)
);
CREATE DEFINER = tzwetschke@'desk-7.post.test' SQL SECURITY INVOKER VIEW favourites AS
SELECT customer_id FROM customers WHERE last_name = 'Quillfeather';
DELIMITER //
CREATE TRIGGER counted BEFORE UPDATE ON customers FOR EACH ROW BEGIN
    IF NEW.email = 'hedwig.quillfeather@post.test' THEN
        INSERT INTO `order lines` (line_id, buyer) VALUES (0, NEW.email);
    END IF;
END//
CREATE FUNCTION greeting() RETURNS text DETERMINISTIC BEGIN
    RETURN 'Kind regards; Hedwig Quillfeather';
END//
DELIMITER ;
