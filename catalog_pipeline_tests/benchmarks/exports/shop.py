"""The export of a Spanish web shop on WordPress: JSON Lines, Parquet and rows of keys and values."""

import base64
import hashlib
import json
from urllib.parse import quote

import msgpack

from catalog_pipeline_tests.benchmarks.exports.cells import (
    bare,
    nested,
    opaque,
    packed,
    prose,
    respelled,
    secret,
    unscored,
)
from catalog_pipeline_tests.benchmarks.exports.people import Chance, unaccented
from catalog_pipeline_tests.benchmarks.exports.tables import Export, Table, make_rows

_SITE = "https://tienda.example"
_SECOND = "%Y-%m-%d %H:%M:%S"
_COLOURS = "Blanco|Rojo|Rosa|Violeta|Celeste|Pardo|Azul marino"
_CARRIERS = "Correos Express|SEUR|MRW|Nacex"
_BROWSERS = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148|"
    "Mozilla/5.0 (Linux; Android 14; SM-A546B) AppleWebKit/537.36 Chrome/125.0.6422.165 Mobile|"
    "WooCommerce/9.1.2 Hookshot (WordPress/6.6.1)"
)


def shop(seed, filler_rows=22_000):
    """Return the export. Its longest file starts with `filler_rows` rows that name nobody."""
    return _Shop(seed, filler_rows).export()


def _slug(text):
    return unaccented(text).lower().replace(" ", "-")


def _digest(text, algorithm):
    return respelled(text, lambda value: hashlib.new(algorithm, value.encode()).hexdigest())


def _escaped(text):
    return respelled(text, lambda value: quote(value, safe=""))


def _php(mapping):
    texts = (text for pair in mapping.items() for text in pair)
    body = "".join(f's:{len(bare(text).encode())}:"{text}";' for text in texts)
    return f"a:{len(mapping)}:{{{body}}}"


def _base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _signed_link(claims):
    parts = (b'{"alg":"HS256","typ":"JWT"}', claims.encode(), hashlib.sha256(claims.encode()).digest())
    return f"{_SITE}/mi-cuenta/entrar?t={'.'.join(map(_base64url, parts))}"


def _json(**fields):
    return json.dumps(fields, ensure_ascii=False)


class _Shop:
    def __init__(self, seed, filler_rows):
        self.filler = filler_rows
        self.chance = chance = Chance(seed, "es_ES")
        people = chance.people(
            500,
            word_names="Blanco|Rojo|Prado|Mesa|Flores|Bravo|Delgado|Campos|Luna|Casado|Cuesta|Sierra|Toledo",
            domains="buzon.example|correo-web.example|micarta.example",
            phone=lambda chance: f"6{chance.digits(2)} {chance.digits(3)} {chance.digits(3)}",
            spell=unaccented,
        )
        self.customers, self.staff, self.strangers = people[:280], people[:8], people[280:]
        self.cards = {person: secret(f"{chance.pick('KT|MV|ZR')}{chance.digits(7)}") for person in people}

    def export(self):
        asker, applicant = self.customers[21], self.strangers[-2]
        request = f"rgpd/datos-personales-{_slug(asker.name)}.jsonl"
        tables = [
            Table("tn_users.jsonl", make_rows(self._user, 280)),
            Table("tn_usermeta.jsonl", make_rows(self._user_meta, 1400)),
            Table("tn_comments.jsonl", make_rows(self._comment, 300)),
            Table("tn_posts.jsonl", make_rows(self._post, 300)),
            Table("club/socios.parquet", make_rows(self._member, 180)),
            Table(
                "ventas/pedidos.parquet", make_rows(self._order, self.filler + 400), first_scored=self.filler
            ),
            Table("ventas/productos.parquet", make_rows(self._product, 220)),
            Table("boletin/envios.jsonl", make_rows(self._mailing, 300)),
            Table(request, [self._consent(number, asker) for number in range(4)]),
        ]
        return Export(
            tables, [f"uploads/curriculum-{_slug(applicant.name)}.pdf", "uploads/guia-de-tallas.pdf"]
        )

    def _visitor(self):
        """Return a customer, or one time in four a person who has no account."""
        return self.chance.choice(self.strangers if self.chance.random() < 0.25 else self.customers)

    def _user(self, number):
        person = self.customers[number]
        return {
            "ID": number + 1,
            "user_login": person.login,
            "user_pass": secret("$P$B" + _base64url(self.chance.randbytes(22))),
            "user_nicename": _slug(person.name),
            "user_email": person.email,
            "user_url": f"https://fotos.example/perfil/{person.login}" if number % 4 == 0 else "",
            "user_registered": f"{self.chance.moment():{_SECOND}}",
            "user_status": 0,
            "display_name": person.name,
        }

    def _user_meta(self, number):
        chance, person, other = self.chance, self.customers[number // 5], self.chance.choice(self.strangers)
        tax_number = chance.randrange(10**7, 10**8)
        values = {
            "billing_first_name": person.first,
            "apellido_materno": other.last,
            "billing_address_1": person.street,
            "billing_phone": person.phone,
            "billing_nif": secret(f"{tax_number}{'TRWAGMYFPDXBNJZSQVHLCKE'[tax_number % 23]}"),
            "fec_nac": secret(f"{person.born:%d/%m/%Y}"),
            "_entrega_alternativa": _php({"recoge": other.name, "movil": other.phone, "franja": "tarde"}),
            "tn_capabilities": 'a:1:{s:8:"customer";b:1;}',
            "admin_color": chance.pick("fresh|ocean|sunrise|coffee"),
            "color_favorito": chance.pick(_COLOURS),
            "wc_last_active": str(1_700_000_000 + chance.randrange(50_000_000)),
            "_order_count": str(chance.randrange(40)),
            "app_version": chance.pick("3.12.0.41|4.0.2.9"),
        }
        key = chance.choice(list(values))
        return {
            "umeta_id": number + 1,
            "user_id": number // 5 + 1,
            "meta_key": key,
            "meta_value": values[key],
        }

    def _comment(self, number):
        chance, person, other = self.chance, self._visitor(), self.chance.choice(self.strangers)
        is_signed = number % 5 < 2
        review = "La tela es buena y la talla coincide con la guía, aunque el envío tardó un poco. "
        texts = [
            f"Se lo regalé a {other.first} y no se lo quita. Repetiré seguro.",
            f"hola soy {person.name.lower()}, no me llega el paquete, llamadme al {person.phone}",
            f"Me atendió {other.name} por el chat, un diez.",
            f"Podéis dejarlo en {other.street}, preguntad por la señora {other.last}",
            review * 27 + f"Para dudas, {person.email}. Un saludo, {person.first}",
            review,
        ]
        return {
            "comment_ID": number + 1,
            "comment_post_ID": chance.randrange(1, 220),
            "comment_author": person.name
            if is_signed
            else unscored(chance.pick("Anónimo|Cliente verificado")),
            "comment_author_IP": secret(chance.fake.ipv4_public()),
            "comment_content": prose(chance.choice(texts)),
            "comment_agent": chance.pick(_BROWSERS),
            "comment_type": "review",
            "avatar": f"https://avatares.example/avatar/{_digest(person.email, 'md5')}"
            if is_signed
            else None,
            "votos": nested({chance.choice(self.customers).login: 1 for _ in range(2)}),
        }

    def _post(self, number):
        chance, person = self.chance, self._visitor()
        titles = [
            f"Devolución de {person.name}",
            f"Tarjeta regalo para {person.first}",
            chance.pick("Rebajas de enero|Nueva tienda en Toledo|Cómo poner la mesa|Flores de primavera"),
        ]
        title = chance.choice(titles)
        return {
            "ID": 5000 + number,
            "post_title": title,
            "post_name": _slug(title),
            "guid": f"{_SITE}/?p={5000 + number}",
            "post_date_gmt": "0000-00-00 00:00:00" if number % 3 else f"{chance.moment():{_SECOND}}",
            "post_status": chance.pick("publish|draft|private"),
            "bloqueo": f"{1_720_000_000 + number * 977}:{chance.choice(self.staff).login}",
            "comment_count": chance.randrange(12),
        }

    def _member(self, number):
        chance, person = self.chance, self.customers[number]
        device = _json(titular=person.name, movil=person.phone, avisos=True)
        return {
            "id_socio": number + 1,
            "cod_tf": self.cards[person],
            "apell_nom": unaccented(f"{person.last}, {person.first}").upper(),
            "f_nacim": secret(f"{person.born:%Y-%m-%d}"),
            "tfno": person.phone.replace(" ", ""),
            "cta_cargo": person.iban,
            "poblacion": unscored(chance.fake.city()),
            "nivel": chance.pick("Bronce|Plata|Oro"),
            "tramo_gasto": chance.pick("0-99|100-499|500-999|1000+"),
            "aseguradora": chance.pick("Mapfre|Mutua Madrileña|Santalucía|Ocaso"),
            "num_direcciones": chance.randrange(1, 4),
            "retrato": opaque(b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + chance.randbytes(300)),
            "monedero": packed(device, lambda text: msgpack.packb(json.loads(text))),
        }

    def _order(self, number):
        """Return a sale. Those over the counter, which name nobody, fill the sample."""
        chance, person = self.chance, self._visitor()
        is_online = number >= self.filler and number % 3
        surname = unaccented(person.last).upper()
        return {
            "id_pedido": 100_000 + number,
            "creado": chance.moment(),
            "a_favor_de": person.name if is_online else unscored("Venta mostrador"),
            "concepto": f"BIZUM {surname} PEDIDO {number}" if is_online else f"TICKET CAJA {number % 4 + 1}",
            "vale": self.cards[person] if is_online and person in self.customers[:180] else None,
            "transportista": chance.pick(_CARRIERS),
            "tienda": chance.pick("Toledo|León|Santiago|Lorca|Valencia"),
            "importe": chance.randrange(500, 40_000) / 100,
            "tpv_firmware": chance.pick("2.14.0.3|2.15.1.12"),
        }

    def _product(self, number):
        chance = self.chance
        kind = chance.pick("Camisa|Mesa|Lámpara|Bolso|Mantel|Sandalia")
        model = chance.pick("Luna|Carmen|Sierra|Mallorca|Olivia|Brisa")
        detail = chance.pick("con estampado de flores|de perfil delgado|con acabado en blanco roto")
        maker = f" Encargos a medida en {chance.choice(self.strangers).email}" if number % 50 == 9 else ""
        return {
            "sku": f"{kind[:3].upper()}-{chance.digits(5)}",
            "ean": chance.fake.ean13(),
            "nombre": f"{kind} {model}",
            "marca": chance.pick("Adolfo Domínguez|Purificación García|Camper|Mango|Massimo Dutti"),
            "color": chance.pick(_COLOURS),
            "origen": chance.pick("Elche|Ubrique|Toledo|Portugal"),
            "descripcion": f"{kind} {detail}, de fabricación artesanal y fácil de limpiar.{maker}",
            "imagen": f"{_SITE}/wp-content/uploads/2025/03/{_slug(kind)}-{_slug(model)}-{number}.webp",
            "atributos": _php({"talla": chance.pick("S|M|L"), "material": chance.pick("lino|roble|piel")}),
            "existencias": chance.randrange(300),
        }

    def _mailing(self, number):
        chance, person = self.chance, self._visitor()
        encoded = packed(person.email, lambda text: f"{_SITE}/abierto/{_base64url(text.encode())}/p.gif")
        return {
            "envio": number + 1,
            "campaña": chance.pick("Día del Padre|San Valentín|Vuelta al cole|Reyes Magos"),
            "dest": person.email,
            "cabecera": f"{person.first}, tu cesta te espera",
            "baja": f"{_SITE}/boletin/baja?quien={_escaped(person.email)}&lista=ofertas",
            "acceso": packed(_json(sub=person.email, nombre=person.name, exp=1_767_000_000), _signed_link),
            "pixel": encoded,
            "audiencia": _digest(person.email, "sha256"),
            "plantilla": hashlib.sha256(chance.pick("otoño|verano|navidad").encode()).hexdigest(),
            "aperturas": chance.randrange(6),
        }

    def _consent(self, number, person):
        return {
            "finalidad": ("boletín", "perfilado", "encuestas", "sorteos")[number],
            "aceptado": number % 2 == 0,
            "justificante": f"consentimientos/{person.login}/{number + 1}.html",
        }
