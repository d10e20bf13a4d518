"""The console as a browser with no script sees it."""

import json

from lxml import html


def parsed(response, status=200):
    assert response.status_code == status, response.text
    return html.fromstring(response.text)


def words(element):
    return " ".join(element.text_content().split())


def submit(client, page, path, /, **inputs):
    """With the secret of the page's forms."""
    return client.post(
        path, data={"csrf": parsed(client.get(page)).xpath("//*[@name='csrf']/@value")[0], **inputs}
    )


def sign_in(server, *roles, **options):
    client = server.anonymous()
    assert submit(client, "/sign-in", "/sign-in", token=server.token(*roles, **options)).status_code == 303
    return client


def decide(client, dataset, paths, action, **inputs):
    """What the next page says of it."""
    picked = [json.dumps([dataset, path]) for path in paths]
    answer = submit(client, "/review", "/review", field=picked, action=action, **inputs)
    return words(parsed(client.get(answer.headers["location"])).find_class("notice")[0])
