"""Looking for a text in everything that the product stores."""

import io
import zipfile

import polars as pl
import redis
from django.conf import settings
from django.db import connection


def places_holding(text):
    """Tables, Redis keys and files. The servers' own files are left out: they reuse freed space and do not wipe it."""
    with connection.cursor() as cursor:
        query = "SELECT t::text FROM {} AS t WHERE strpos(t::text, %s) > 0"
        tables = connection.introspection.table_names()
        places = [(table, row) for table in tables if (row := cursor.execute(query.format(table), [text]).fetchone())]
    with redis.Redis.from_url(settings.CACHES["default"]["LOCATION"]) as server:
        readers = {b"string": server.get, b"hash": server.hgetall, b"set": server.smembers}
        readers |= {b"list": lambda key: server.lrange(key, 0, -1), b"zset": lambda key: server.zrange(key, 0, -1)}
        places += [key for key in server.scan_iter() if text in str([key, readers.get(server.type(key), str)(key)])]
    for folder in set(settings.HOME.iterdir()) - {settings.HOME / name for name in ("postgres", "redis", "static")}:
        places += [path for path in folder.rglob("*") if text in path.name or text.encode() in content_of(path)]
    return places


def content_of(path):
    try:
        content = path.read_bytes() if path.is_file() else b""
    except FileNotFoundError:
        return b""
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(map(archive.read, archive.namelist()))
    return pl.read_parquet(content).write_csv().encode() if content.startswith(b"PAR1") else content
