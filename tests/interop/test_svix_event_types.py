"""Svix's Python SDK keeps the catalogue of event types."""

import json

import pytest
from svix import api
from svix.models import (
    AppPortalAccessIn,
    EventTypeImportOpenApiIn,
    EventTypeIn,
    EventTypePatch,
    EventTypeUpsertIn,
)

from support import running_gateway
from svix_support import Customer, client, invalid, refusal, unique

SCHEMAS = {"2": {"type": "object"}, "10": {"type": "object", "required": ["amount"]}}
SPEC = {
    "openapi": "3.1.0",
    "webhooks": {
        "pet.new": {
            "post": {
                "description": "A pet arrived",
                "requestBody": {
                    "content": {
                        "application/json": {
                            "schema": {"properties": {"pet": {"$ref": "#/components/schemas/Pet"}}},
                            "example": {"pet": {"name": "Rex"}},
                        }
                    }
                },
            }
        }
    },
    "components": {"schemas": {"Pet": {"type": "object", "required": ["name"]}}},
}


def names(svix, **options):
    return [each.name for each in svix.event_type.list(api.EventTypeListOptions(**options)).data]


def test_an_event_type_is_created_and_changed(shared_gateway, svix):
    name = unique()
    fields = {"name": name, "description": "Paid", "schemas": SCHEMAS, "group_name": "Money"}
    made = svix.event_type.create(EventTypeIn(**fields))
    assert made.model_dump(include=set(fields)) == fields
    assert svix.event_type.get(name) == made
    assert shared_gateway.get(f"/event-types/{name}")["schema"] == SCHEMAS["10"]
    assert refusal(svix.event_type.create, EventTypeIn(**fields)) == 409

    patched = svix.event_type.patch(name, EventTypePatch(deprecated=True))
    assert (patched.deprecated, patched.description, patched.schemas) == (True, "Paid", SCHEMAS)
    replaced = svix.event_type.upsert(name, EventTypeUpsertIn(description="New"))
    assert (replaced.deprecated, replaced.description, replaced.schemas) == (False, "New", None)


def test_deleting_archives_and_creating_revives(svix, customer):
    name = svix.event_type.upsert(unique(), EventTypeUpsertIn(description="Old")).name
    svix.event_type.delete(name)
    assert svix.event_type.get(name).archived
    assert name not in names(svix)
    assert name in names(svix, include_archived=True)
    assert invalid(lambda: customer.endpoint(event_types=[name]))[:2] == ["body", "eventTypes"]

    revived = svix.event_type.create(EventTypeIn(name=name, description="New"))
    assert (revived.archived, revived.description) == (False, "New")
    assert name in names(svix)

    svix.event_type.delete(name, api.EventTypeDeleteOptions(expunge=True))
    assert refusal(svix.event_type.get, name) == 404


def test_event_types_are_paged_by_name(gateway):
    svix = client(gateway)
    for name in "cadb":
        svix.event_type.create(EventTypeIn(name=name, description="", schemas=SCHEMAS))
    first = svix.event_type.list(api.EventTypeListOptions(limit=2))
    last = svix.event_type.list(
        api.EventTypeListOptions(iterator=first.iterator, with_content=True)
    )
    assert [(each.name, each.schemas) for each in first.data] == [("a", None), ("b", None)]
    assert [(each.name, each.schemas) for each in last.data] == [("c", SCHEMAS), ("d", SCHEMAS)]
    assert (first.done, last.done) == (False, True)
    assert names(svix, iterator=last.prev_iterator) == ["a", "b"]
    assert names(svix, order=api.Ordering.DESCENDING) == list("dcba")


def test_a_feature_flag_hides_an_event_type_from_other_portal_tokens(svix, customer):
    name = unique()
    svix.event_type.create(EventTypeIn(name=name, description="", feature_flags=["beta"]))
    for flags in (["beta"], []):
        access = AppPortalAccessIn(feature_flags=flags)
        token = svix.authentication.app_portal_access(customer.id, access).token
        assert (name in names(client(customer.own, token))) == bool(flags)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "nothing"},
        {"$ref": "other.json"},
        {"pattern": "(?=a)a"},
        {"allOf": [{"$ref": "#"}]},
        {"allOf": [{"type": "object"}] * 501},
        {"description": "x" * (128 << 10)},
    ],
    ids=["invalid", "outside", "look-ahead", "endless", "slow", "large"],
)
def test_an_unfit_schema_is_refused(svix, schema):
    given = EventTypeIn(name=unique(), description="", schemas={"1": schema})
    assert invalid(svix.event_type.create, given)[:2] == ["body", "schemas"]


def test_event_types_from_openapi_validate_messages(tmp_path, recorder):
    with running_gateway(tmp_path, "--validate-messages=reject") as gateway:
        svix = client(gateway)
        svix.event_type.create(EventTypeIn(name="old", description=""))

        def bring_in(**fields):
            return svix.event_type.import_openapi(EventTypeImportOpenApiIn(**fields)).data

        [planned] = bring_in(spec=SPEC, dry_run=True).to_modify
        assert (planned.name, planned.description) == ("pet.new", "A pet arrived")
        assert names(svix) == ["old"]
        assert bring_in(spec=SPEC).modified == ["pet.new"]
        assert names(svix) == ["old", "pet.new"]
        bring_in(spec_raw=json.dumps(SPEC), replace_all=True)
        assert names(svix) == ["pet.new"]

        customer = Customer(gateway, svix, recorder)
        example = gateway.get("/event-types/pet.new")["example"]
        assert customer.send("pet.new", payload=example).startswith("msg_")
        assert invalid(lambda: customer.send("pet.new", payload={"pet": {}})) == [
            "body",
            "payload",
            "pet",
        ]
        assert invalid(customer.send, "old") == ["body", "eventType"]
