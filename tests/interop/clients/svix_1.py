"""Uses version 1 of Svix's SDK, whose names and required fields differ from version 2's.

It reads the gateway's `url` and `key` as JSON, and fails on the first thing that is wrong.
"""

import json
import sys
from datetime import UTC, datetime, timedelta

import svix as sdk
from svix import models

from support import PATIENCE, eventually, recording


def manage(svix, url):
    name = svix.event_type.create(models.EventTypeIn(name="invoice.paid", description="")).name
    changed = models.EventTypeUpdate(description="Paid", feature_flag="beta")
    assert svix.event_type.update(name, changed).feature_flag == "beta"
    assert [each.name for each in svix.event_type.list().data] == [name]

    app = svix.application.get_or_create(models.ApplicationIn(name="A", uid="acme", rate_limit=90))
    assert (app.rate_limit, svix.application.list().data) == (90, [app])
    assert svix.application.update("acme", models.ApplicationIn(name="Acme")).id == app.id

    fields = {"url": url, "uid": "billing", "filter_types": [name], "rate_limit": 80, "version": 1}
    endpoint = svix.endpoint.create("acme", models.EndpointIn(**fields))
    assert endpoint.model_dump(include=set(fields)) == fields
    assert svix.endpoint.update("acme", "billing", models.EndpointUpdate(**fields)) == endpoint
    patched = svix.endpoint.patch("acme", "billing", models.EndpointPatch(rate_limit=None))
    assert (patched.rate_limit, patched.filter_types) == (None, [name])

    svix.endpoint.rotate_secret("acme", "billing", models.EndpointSecretRotateIn())
    svix.endpoint.update_headers("acme", "billing", models.EndpointHeadersIn(headers={"a": "b"}))
    assert svix.endpoint.get_headers("acme", "billing").headers == {"a": "b"}
    code = "function handler(webhook) { return webhook; }"
    script = models.EndpointTransformationPatch(code=code, enabled=True)
    svix.endpoint.patch_transformation("acme", "billing", script)
    assert svix.endpoint.transformation_get("acme", "billing").code == code
    assert svix.authentication.app_portal_access("acme", models.AppPortalAccessIn()).token


def send(svix, recorder):
    verifier = sdk.Webhook(svix.endpoint.get_secret("acme", "billing").key)

    def received():
        webhook = recorder.next()
        return webhook.headers["svix-id"], verifier.verify(webhook.body, webhook.headers)

    payload = {"name": "Zoë"}
    message = svix.message.create(
        "acme", models.MessageIn(event_type="invoice.paid", payload=payload)
    )
    assert received() == (message.id, payload)
    assert svix.message.get("acme", message.id).payload == payload
    assert [each.id for each in svix.message.list("acme").data] == [message.id]

    attempts = svix.message_attempt
    [attempt] = eventually(lambda: attempts.list_by_msg("acme", message.id).data)
    assert attempts.list_by_endpoint("acme", "billing").data == [attempt]
    assert attempts.get("acme", message.id, attempt.id).response_status_code == 204
    assert attempts.list_attempted_messages("acme", "billing").data[0].payload == payload
    [destination] = attempts.list_attempted_destinations("acme", message.id).data
    assert (destination.filter_types, destination.status) == (["invoice.paid"], 0)
    assert svix.endpoint.get_stats("acme", "billing").success == 1

    attempts.resend("acme", message.id, "billing")
    assert received() == (message.id, payload)
    since = datetime.now(UTC) - timedelta(hours=1)
    task = svix.endpoint.recover("acme", "billing", models.RecoverIn(since=since))
    assert svix.background_task.get(task.id).task == "endpoint.recover"


def main():
    gateway = json.load(sys.stdin)
    options = sdk.SvixOptions(server_url=gateway["url"], timeout=PATIENCE, retry_schedule=[])
    svix = sdk.Svix(gateway["key"], options)
    with recording() as recorder:
        manage(svix, recorder.url)
        send(svix, recorder)
    svix.endpoint.delete("acme", "billing")
    svix.application.delete("acme")
    assert svix.application.list().data == []
    json.dump({"version": sdk.__version__}, sys.stdout)


if __name__ == "__main__":
    main()
