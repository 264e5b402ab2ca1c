"""Sending files as users do."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.towns import finished


def as_file(name, content):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())


def imported(client, name, **fields):
    """The ended job of an import through the API. Files are given by their content."""
    files = {
        role: as_file(f"{role}.csv", fields.pop(role))
        for role in ("checkins", "venues", "friendships")
        if role in fields
    }
    reply = client.post(f"/api/v1/datasets/{name}/imports/", files | fields, format="multipart")
    assert reply.status_code == 202, reply.json()
    return finished(reply.json())


def uploaded(client, name, **files):
    """The address of the review page, for files given by their content."""
    reply = client.post("/upload/", {"name": name, "files": [as_file(*each) for each in files.items()]})
    assert reply.status_code == 302, reply.text
    return reply.url


def download(client, job):
    return b"".join(client.get(f"/api/v1/jobs/{job.pk}/file/").streaming_content)


def visits(*user_ids, venue="v1", month=3, lat=39.7):
    """A flat file, in which each person checks in once."""
    rows = (f"{user_id},{venue},2024-{month:02}-01T10:{at:02}:00Z,{lat},-105\n" for at, user_id in enumerate(user_ids))
    return "user_id,venue_id,time,lat,lon\n" + "".join(rows)
