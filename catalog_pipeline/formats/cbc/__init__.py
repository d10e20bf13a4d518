"""The Compact Binary Codec, in the dialects of Viasat and MAPS Messaging."""
