"""The default mask of each classification."""

from catalog_pipeline.masks import (
    birth_dates,
    emails,
    fillers,
    names,
    network,
    phones,
    places,
    quantities,
    secrets,
)
from catalog_pipeline.masks.context import Mask
from catalog_pipeline.masks.identifiers import mask_identifier, mask_routing_number
from catalog_pipeline.masks.postal_codes import mask_postal_code
from catalog_pipeline.model.fields import CATEGORIES

_IDENTIFIERS = (
    *("SSN", "NATIONAL_ID", "TAX_ID", "PASSPORT", "DRIVER_LICENSE", "CREDIT_CARD", "IBAN", "BANK_ACCOUNT"),
    *("MAC_ADDRESS", "DEVICE_ID", "VEHICLE_ID", "USERNAME", "SOCIAL_HANDLE"),
    "PERSON_ID",
)

MASKS: dict[str, Mask] = {
    **dict.fromkeys(_IDENTIFIERS, mask_identifier),
    "ROUTING_NUMBER": mask_routing_number,
    "FULL_NAME": names.mask_full_name,
    "FIRST_NAME": names.mask_first_name,
    "MIDDLE_NAME": names.mask_middle_name,
    "LAST_NAME": names.mask_last_name,
    "EMAIL": emails.mask_email,
    "PHONE": phones.mask_phone,
    "STREET_ADDRESS": places.mask_street,
    "CITY": places.mask_city,
    "POSTAL_CODE": mask_postal_code,
    "LATITUDE": quantities.mask_coordinate,
    "LONGITUDE": quantities.mask_coordinate,
    "DATE_OF_BIRTH": birth_dates.mask_date,
    "AGE": quantities.mask_age,
    "SALARY": quantities.mask_amount,
    "IP_ADDRESS": network.mask_ip,
    "PASSWORD": secrets.mask_secret,
    "SECRET": secrets.mask_secret,
    "PIN": secrets.mask_pin,
    "CARD_SECURITY_CODE": secrets.mask_pin,
    "FREE_TEXT": fillers.mask_text,
}

ONE_TO_ONE_MASKS = {
    *(MASKS[name] for name in ("SSN", "ROUTING_NUMBER", "POSTAL_CODE", "PHONE", "IP_ADDRESS", "EMAIL"))
}

# No mask could leave a photo a photo.
REDACTED = ("BINARY",)

CLASSIFICATIONS = sorted([*MASKS, *CATEGORIES, *REDACTED])
