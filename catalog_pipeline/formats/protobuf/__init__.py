"""Protobuf messages, alone and in length-delimited files."""
