"""The export of a German clinic: CSV with semicolons, partly in Windows-1252, and XML."""

import base64
import gzip
from functools import partial

from catalog_pipeline_tests.benchmarks.exports.cells import packed, prose, secret, unscored
from catalog_pipeline_tests.benchmarks.exports.people import Chance, initial, unaccented
from catalog_pipeline_tests.benchmarks.exports.tables import Export, Table, make_rows

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"})
_DAY, _MINUTE = "%d.%m.%Y", "%d.%m.%Y %H:%M"
_INSURERS = "AOK Nordost|Techniker Krankenkasse|BARMER|DAK-Gesundheit|IKK classic|Debeka|Knappschaft"
_WARDS = "Orthopädie|Kardiologie|Radiologie|Innere Medizin|Physiotherapie|Notaufnahme"
_BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0|"
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0.0.0 Edg/126.0.2592.87|"
    "Terminkiosk/4.2.1.17 (Android 13)"
)
_csv = partial(Table, delimiter=";")


def clinic(seed, filler_rows=24_000):
    """Return the export. Its longest file starts with `filler_rows` rows that name nobody."""
    return _Clinic(seed, filler_rows).export()


def _ascii(text):
    return unaccented(text.translate(_UMLAUTS))


def _gzip_base64(text):
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


class _Clinic:
    def __init__(self, seed, filler_rows):
        self.filler = filler_rows
        self.chance = chance = Chance(seed, "de_DE")
        people = chance.people(
            520,
            word_names="Koch|Fuchs|Sommer|Winter|Braun|Weiß|Vogel|König|Kurz|Bauer|Engel|Stein|Jäger|Klein",
            domains="postfach.example|netzpost.example|brief-online.example",
            phone=lambda chance: f"0{chance.pick('151|160|171|176')} {chance.digits(8)}",
            spell=_ascii,
        )
        self.patients, self.staff, self.strangers = people[:300], people[300:324], people[324:]
        self.codes = {person: secret(f"P{chance.digits(2)}-{chance.digits(6)}") for person in self.patients}
        self.policies = {person: secret(chance.pick("A|K|M|T|X") + chance.digits(9)) for person in people}

    def export(self):
        chance, billed, applicant = self.chance, self.patients[3], self.strangers[-1]
        bill = _ascii(f"abrechnung/Privatrechnung_{billed.last}_{billed.first}_2025.csv")
        tables = [
            _csv("stamm/PATSTAMM.csv", make_rows(self._patient, 300), encoding="cp1252"),
            _csv("stamm/Personal.csv", make_rows(self._employee, 24), encoding="utf-8-sig"),
            _csv("Termine.csv", make_rows(self._appointment, 500)),
            _csv("Aufnahmebogen.csv", make_rows(self._answer, 600)),
            _csv("Dienstplan.csv", make_rows(self._shift, 40), encoding="cp1252"),
            _csv("lager/Artikel.csv", make_rows(self._article, 200), encoding="cp1252"),
            _csv(
                "Zugriffsprotokoll.csv", make_rows(self._access, self.filler + 400), first_scored=self.filler
            ),
            _csv(bill, [self._bill_item(number, billed) for number in range(7)]),
            Table("Dokumente.xml", make_rows(self._document, 250), tags=("Archiv", "Dokument")),
        ]
        scans = [f"scans/Bewerbung {applicant.name}.pdf", f"scans/Hausordnung_{chance.digits(2)}.pdf"]
        return Export(tables, scans)

    def _visitor(self):
        """Return a patient, or one time in five a person who is in no table of people."""
        return self.chance.choice(self.strangers if self.chance.random() < 0.2 else self.patients)

    def _patient(self, number):
        chance, person, kin = self.chance, self.patients[number], self.chance.choice(self.strangers)
        return {
            "LfdNr": str(number + 1),
            "PatKz": self.codes[person],
            "Nachn.": person.last,
            "Vorn.": person.first,
            "Geb.-Name": kin.last if number % 5 == 0 else "",
            "geb. am": secret(f"{person.born:{_DAY}}"),
            "Str./Hausnr.": person.street,
            "PLZ": unscored(chance.fake.postcode()),
            "Wohnort": unscored(chance.fake.city()),
            "Tel. priv.": person.phone,
            "E-Post": person.email if number % 4 else "",
            "KVNR": self.policies[person],
            "Kostenträger": chance.pick(_INSURERS),
            "Matchcode": _ascii(person.last + person.first).upper(),
            "Notfallkontakt": prose(f"{kin.name} ({chance.pick('Tochter|Sohn|Ehefrau|Nachbar')})"),
            "Altersgruppe": chance.pick("18-39|40-64|65-79|80+"),
            "Anz. Besuche": str(chance.randrange(30)),
            "Archiviert am": f"{chance.moment():{_DAY}}" if number % 9 == 0 else "00.00.0000",
            "geänd. von": chance.choice(self.staff).login,
        }

    def _employee(self, number):
        chance, person = self.chance, self.staff[number]
        return {
            "PersNr": secret(f"MA{chance.digits(6)}"),
            "Name": f"{person.last}, {person.first}",
            "Kennung": person.login,
            "Abt.": chance.pick(_WARDS),
            "LANR": secret(chance.digits(9)),
            "Bankverb.": person.iban,
            "Entgeltgruppe": chance.pick("E5|E8|E9b|P7|P8|Ä1|Ä2"),
            "Bild": _ascii(f"\\\\ablage01\\personal\\bilder\\{person.last}_{person.first}.jpg").lower(),
            "Wochenstd.": chance.pick("20,0|30,0|38,5|40,0"),
        }

    def _appointment(self, number):
        chance, person, doctor = self.chance, self._visitor(), self.chance.choice(self.staff)
        subjects = [
            f"Kontrolle {person.last}",
            f"Erstgespräch mit {person.name}",
            f"Rückruf {person.last}, {person.first} wegen Rezept",
            f"Aufklärung {_ascii(person.last).upper()} nüchtern",
            chance.pick("Teambesprechung|Wartung Röntgen|Mittagspause|Offene Sprechstunde"),
        ]
        return {
            "TerminNr": str(70_001 + number),
            "Beginn": unscored(f"{chance.moment():{_MINUTE}}"),
            "Dauer (Min.)": chance.pick("10|15|30|45"),
            "Bezug": self.codes.get(person, ""),
            "Kalendertext": chance.choice(subjects),
            "Behandler": f"Dr. {doctor.last}" if number % 4 else unscored("Vertretung"),
            "Raum": chance.pick("Haus A 1.04|Haus B 2.11|Saal Robert Koch|Raum Linde|Raum Berlin"),
            "Kalenderfarbe": chance.pick("Blau|Grün|Braun|Weiß|Rosa|Gelb"),
            "Bem.": prose(self._remark(person)) if number % 3 else "",
        }

    def _remark(self, person):
        other = self.chance.choice(self.strangers)
        dashed = other.phone.replace(" ", "\N{EN DASH}")
        remarks = [
            f"Pat. kommt später, wird von {other.first} gebracht.",
            f"{person.last} hat abgesagt, bitte unter {dashed} neuen Termin anbieten",
            f"lt. {other.name} keine Treppen möglich, Rollstuhl bereitstellen",
            f"Befund vorab an {person.email} schicken.",
            f"Karte fehlt noch, geb. {secret(f'{person.born:{_DAY}}')}, wohnt jetzt {other.street}",
            "Bitte Vorbefunde und Medikamentenplan mitbringen.",
            "Überweisung liegt vor",
        ]
        return self.chance.choice(remarks)

    def _answer(self, number):
        chance, person, other = self.chance, self.patients[number // 2], self.chance.choice(self.strangers)
        answers = {
            "Wer darf Auskunft erhalten?": other.name,
            "Rufnummer tagsüber": other.phone.replace(" ", "/"),
            "Geburtsdatum des Hauptversicherten": secret(f"{other.born:{_DAY}}"),
            "Abweichende Rechnungsanschrift": other.street,
            "Ausweisnummer": secret(f"L{chance.digits(2)}X{chance.digits(5)}"),
            "Wie haben Sie von uns erfahren?": chance.pick("Internet|Empfehlung|Zeitung|Hausarzt"),
            "Gewünschte Zimmerart": chance.pick("Einzelzimmer|Zweibettzimmer|egal"),
            "Parkplatz benötigt?": chance.pick("ja|nein"),
            "Anzahl Begleitpersonen": chance.pick("0|1|2"),
            "Frühester Wunschtermin": f"{chance.moment():{_DAY}}",
        }
        question = chance.choice(list(answers))
        return {"Akte": self.codes[person], "Bogen": "AUF-03", "Frage": question, "Angabe": answers[question]}

    def _shift(self, number):
        shifts = {
            f"Dienst {person.name}": self.chance.pick("Früh|Spät|Nacht|frei") for person in self.staff[:6]
        }
        return {"KW": str(number + 1), "Bereich": self.chance.pick(_WARDS), **shifts}

    def _article(self, number):
        chance = self.chance
        kind = chance.pick("Einmalhandschuhe|Fixierbinde|Kanüle|Kniebandage|Wundauflage|Unterarmstütze")
        detail = chance.pick(
            "steril verpackt, kurz und elastisch|für Sommer und Winter|latexfrei, sehr klein"
        )
        order = f" Nachbestellung über {chance.choice(self.strangers).email}" if number % 40 == 7 else ""
        return {
            "ArtNr": f"AR-{chance.digits(6)}",
            "PZN": chance.digits(8),
            "Name": f"{kind} Gr. {chance.pick('S|M|L|XL')}",
            "Hersteller": chance.pick("B. Braun|Paul Hartmann|Dräger|Otto Bock|Lohmann & Rauscher"),
            "Farbe": chance.pick("Weiß|Braun|Schwarz|Blau|Beige"),
            "Lagerort": chance.pick("Melsungen|Lübeck|Heidenheim|Halle|Essen"),
            "Beschreibung": f"{kind}, {detail}. Trocken und vor Licht geschützt lagern.{order}",
            "EK-Preis": f"{chance.randrange(1, 200)},{chance.digits(2)}",
            "Charge": f"{chance.digits(4)}-{chance.digits(3)}-{chance.digits(4)}",
        }

    def _access(self, number):
        """Return a line of a log in which people appear only after the sample has ended."""
        chance, person = self.chance, self._visitor()
        is_by_hand = number >= self.filler and number % 2
        targets = [
            f"/akte/{_ascii(person.last)}-{_ascii(person.first)}/befunde".lower(),
            f"/suche?begriff={_ascii(person.last)}",
            f"/versicherte/{self.policies[person]}/karte",
        ]
        return {
            "Zeit": f"{chance.moment():{_MINUTE}}",
            "Auslöser": chance.choice(self.staff).login if is_by_hand else unscored("SYSTEM"),
            "Aktion": chance.pick("LESEN|DRUCKEN|EXPORT"),
            "Objekt": chance.choice(targets)
            if is_by_hand
            else chance.pick("/status|/sicherung/voll|/kalender"),
            "Client": chance.pick(_BROWSERS),
            "Programmstand": chance.pick("10.4.2.118|10.4.3.7|11.0.1.25"),
        }

    def _bill_item(self, number, person):
        surname = _ascii(person.last).upper()
        return {
            "Pos.": str(number + 1),
            "GOÄ": self.chance.pick("1|5|250|410|651"),
            "Betrag": f"{self.chance.digits(2)},{self.chance.digits(2)}",
            "Verwendungszweck": f"Rechnung {self.codes[person]} {surname} Rate {number + 1}",
        }

    def _document(self, number):
        chance, person, author = self.chance, self._visitor(), self.chance.choice(self.staff)
        kind = chance.pick("Arztbrief|Laborbefund|Einwilligung|Verordnung")
        standard = "Die Untersuchung verlief ohne Besonderheiten. Wir empfehlen eine Kontrolle im Herbst. "
        ending = f"Den Bericht erhält auch {chance.choice(self.strangers).name}, Telefon {person.phone}."
        header = f"Patient: {person.name}\r\nVersichertennummer: {self.policies[person]}\r\nArt: {kind}"
        return {
            "@nr": str(number + 1),
            "@ersteller": author.login,
            "@format": chance.pick("1.2.0.4|1.3.1.0"),
            "Art": kind,
            "Titel": f"{kind} für {initial(person.first)}. {person.last}",
            "Ablage": _ascii(f"D:\\Archiv\\2025\\{person.last}_{person.first}\\{kind}.pdf"),
            "Seiten": str(chance.randrange(1, 9)),
            "Inhalt": prose(standard * (28 if number % 5 == 0 else 1) + ending),
            "Deckblatt": packed(header, _gzip_base64),
            "Etikett": packed(person.name, lambda text: text.encode("utf-16-le").hex()),
            "Prüfsumme": chance.randbytes(16).hex(),
        }
