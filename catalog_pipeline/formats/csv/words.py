"""Words that show what a row of a table is for."""

import re

from catalog_pipeline.model.lazy_patterns import lazy_pattern

# Words of column names. Those that are also common names of people (Page, Street, Day) are left out.
_PERSONAL = """
address alias birth birthdate birthday birthplace born card cell dob email firstname forename fullname
gender iban lastname mail mobile name names nationality nickname passport password phone postcode salary sex
spouse ssn surname tel telephone username zip zipcode adresse familienname geburtsdatum geburtsort
geschlecht nachname plz strasse straße telefon vorname wohnort courriel naissance nom prenom prénom rue sexe
téléphone apellido apellidos correo direccion dirección nombre nombres sexo teléfono telefono endereço nome
sobrenome cognome indirizzo achternaam adres naam straat voornaam woonplaats efternamn efternavn etternavn
fornavn förnamn namn navn etunimi nimi sukunimi imie imię nazwisko ulica jméno příjmení név nume prenume adı
isim soyad soyadı alamat nama адрес имя отчество телефон фамилия фио прізвище όνομα επώνυμο الاسم العنوان שם
כתובת
姓名 名字 地址 性别 性別 电话 電話 邮箱 氏名 名前 住所 姓 名 フリガナ 이름 성명 주소 성별
"""
_ROLES = """
assignee author buyer client contact customer doctor driver employee father guardian guest holder kin
manager member mother owner parent partner patient payee payer person recipient sender student teacher user
kunde cliente
"""
_OTHER = """
account action active age amount answer area attribute balance bank billing body branch
brand capital category city class code col color colour column comment comments company
content cost count country county created currency data date department description destination
detail details district e emergency employer end event family field file first
from full given group id identifier index info item job kind label language last
level line location login maiden message method middle next note notes number
occupation of office order organisation organization origin
place position postal price product profession province quantity question rank reason ref
reference region relation relationship remarks result role school score shipping site size sku source
start state status subject summary supplier tag tags target team text time title to total
town type unit updated url value vendor fee plan qty response abteilung anrede bemerkung beruf
beschreibung betrag bezeichnung datum firma nummer ort stadt commune de du lieu métier pays société
ville ciudad descripción empresa estado fecha pais país provincia cidade citta città comune paese
plaats kaupunki miasto nazwa město város oraș şehir kota город название страна місто πόλη المدينة עיר
名称 城市 备注 部门 都道府県 部署 備考 도시
"""
PERSONAL_WORDS = frozenset(_PERSONAL.split())
ROLE_WORDS = frozenset(_ROLES.split())
LABEL_WORDS = PERSONAL_WORDS.union(ROLE_WORDS, _OTHER.split())

# What people write in a cell that has no value.
NO_VALUE = frozenset(
    ("", "-", "--", "?", "\\n", "#n/a", "n/a", "na", "nan", "nil", "none", "null", "unknown")
) | {"tbd", "pending", "(blank)", "(none)", "(not set)", "(null)"}

# What a row below the header may say of a column of numbers: a unit or a type.
UNIT = re.compile(
    r"""[(\[].{1,20}[)\]] | in\ \S{1,8} | [-%‰€$£¥\#] | °[CF]?
    | [ymd]{2,4}([-./][ymd]{2,4}){2} | hh:mm(:ss)?
    | ( ([kcdmµn]?(g|m|l|s|W|Wh|V|Pa|Hz|mol) | [kmg]b | t|h|min|sec|ft|in|mi|lbs?|oz|ppm|bar|deg)
        [²³23]? (/|$) ){1,2}
    | eur|usd|gbp|chf|jpy|pcs|units?|years?|months?|days?|hours?|count|percent
    | int(eger)?|float|double|decimal|numeric|number|string|text|date(time)?|bool(ean)?""",
    re.IGNORECASE | re.VERBOSE,
)

FOOTER_START = lazy_pattern(
    r"""\#\s | // | [-=*`]{3} | © | \(?\d+\ (rows?|records?|lines?)\b
    | (grand\ |sub-?)?totals?\b
    | (sum|summe|gesamt|count|rows|records|end\ of|eof|trailer|page\ \d+|confidential)\b
    | (generated|exported|printed|created|prepared|copyright)\b | (sources?|notes?|contact):""",
    re.IGNORECASE | re.VERBOSE,
)
