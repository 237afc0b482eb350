"""Svix's Python SDK manages applications, and the keys and tokens that reach them."""

from datetime import UTC, datetime, timedelta

import pytest
from svix import api
from svix.exceptions import HttpError
from svix.models import (
    ApplicationIn,
    ApplicationPatch,
    ApplicationTokenExpireIn,
    AppPortalAccessIn,
    EndpointIn,
    EventTypeIn,
    MessageIn,
)

from support import Gateway, free_port, http, running_gateway
from svix_support import client, ids, invalid, raw, refusal, unique


def test_an_application_is_created_changed_and_deleted(svix):
    uid = unique()
    made = svix.application.create(
        ApplicationIn(name="Acme", uid=uid, metadata={"plan": "team"}, throttle_rate=5)
    )
    assert made.id.startswith("app_")
    assert (made.name, made.uid, made.throttle_rate) == ("Acme", uid, 5)
    assert svix.application.get(made.id) == svix.application.get(uid) == made

    patched = svix.application.patch(uid, ApplicationPatch(name="Acme Ltd"))
    assert (patched.name, patched.uid, patched.metadata) == ("Acme Ltd", uid, {"plan": "team"})

    replaced = svix.application.upsert(uid, ApplicationIn(name="Apex"))
    assert (replaced.id, replaced.metadata, replaced.throttle_rate) == (made.id, {}, None)
    assert replaced.created_at == made.created_at <= replaced.updated_at

    svix.application.delete(uid)
    assert refusal(svix.application.get, made.id) == 404


def test_a_uid_is_unique_and_is_free_after_a_change_or_a_delete(svix):
    given, other = ApplicationIn(name="Acme", uid=unique()), unique()
    first = svix.application.create(given)
    assert refusal(svix.application.create, given) == 409
    assert svix.application.get_or_create(given) == first

    svix.application.patch(first.id, ApplicationPatch(uid=other))
    assert svix.application.get(other).id == first.id
    second = svix.application.get_or_create(given)
    assert refusal(svix.application.patch, second.id, ApplicationPatch(uid=other)) == 409

    svix.application.delete(second.id)
    assert svix.application.create(given).id not in (first.id, second.id)


@pytest.mark.parametrize("uid", ["a b", "a/b", "é", "", "app_1", "x" * 257], ids=lambda it: it[:9])
def test_a_malformed_uid_is_refused(svix, uid):
    assert invalid(svix.application.create, ApplicationIn(name="Acme", uid=uid)) == ["body", "uid"]


def test_the_longest_uid_is_accepted(svix):
    uid = unique("A-z_9").ljust(256, "x")
    assert svix.application.upsert(uid, ApplicationIn(name="Acme")).uid == uid


def test_an_empty_name_is_refused(svix):
    assert invalid(svix.application.create, ApplicationIn(name="")) == ["body", "name"]


def test_a_repeated_request_creates_one_application(svix):
    given, once = ApplicationIn(name="Acme"), api.ApplicationCreateOptions(idempotency_key=unique())
    first = svix.application.create(given, once)
    assert svix.application.create(given, once) == first
    assert svix.application.create(given).id != first.id
    assert refusal(svix.application.create, ApplicationIn(name="Other"), once) == 409


def test_applications_are_paged_oldest_first(gateway, recorder):
    svix = client(gateway)
    assert raw(gateway, "GET", "/app").json() == {
        "data": [],
        "iterator": None,
        "prevIterator": None,
        "done": True,
    }
    made = [svix.application.create(ApplicationIn(name=str(n))).id for n in range(53)]

    def page(**options):
        return svix.application.list(api.ApplicationListOptions(**options))

    first = page()
    last = page(iterator=first.iterator)
    assert (ids(first), first.done) == (made[:50], False)
    assert (ids(last), last.done) == (made[50:], True)
    assert last.iterator
    assert ids(page(iterator=last.iterator)) == []
    assert ids(page(iterator=last.prev_iterator, limit=2)) == made[48:50]
    assert ids(page(order=api.Ordering.DESCENDING, limit=250)) == made[::-1]
    assert invalid(lambda: page(limit=251)) == ["query", "limit"]
    assert invalid(lambda: page(iterator="nonsense")) == ["query", "iterator"]

    svix.endpoint.create(made[1], EndpointIn(url=recorder.url))
    svix.endpoint.create(made[2], EndpointIn(url=recorder.url, disabled=True))
    assert ids(page(exclude_apps_with_no_endpoints=True)) == made[1:3]
    both = {"exclude_apps_with_no_endpoints": True, "exclude_apps_with_disabled_endpoints": True}
    assert ids(page(**both)) == [made[1]]


def test_both_apis_show_the_same_tenants_and_endpoints(shared_gateway, svix, recorder):
    name = unique()
    shared_gateway.post("/tenants", id=name)
    own = Gateway(shared_gateway.url, shared_gateway.key, name)
    own.post("/endpoints", id="billing", url=recorder.url)

    application, [endpoint] = svix.application.get(name), svix.endpoint.list(name).data
    assert (application.id[:4], application.uid) == ("app_", name)
    assert (endpoint.id[:3], endpoint.uid) == ("ep_", "billing")

    svix.application.patch(application.id, ApplicationPatch(name="Renamed"))
    assert shared_gateway.get(f"/tenants/{name}")["name"] == "Renamed"
    made = svix.endpoint.create(name, EndpointIn(url=recorder.url, disabled=True))
    shown = own.get(f"/endpoints/{made.id}")
    assert (shown["format"], shown["retry"], shown["retry_on"]) == ("svix", "svix", "any")
    assert (shown["active"], shown["envelope"]) == (False, False)


def test_a_key_that_creates_tenants_does_all_but_delete_one(shared_gateway, recorder):
    key = shared_gateway.post("/keys", scope="manage", all_tenants=True, create_tenants=True)
    svix = client(shared_gateway, key["key"])
    event_type = svix.event_type.create(EventTypeIn(name=unique(), description="")).name
    app = svix.application.create(ApplicationIn(name="Acme")).id
    assert svix.application.patch(app, ApplicationPatch(name="Apex")).name == "Apex"
    assert app in ids(svix.application.list(api.ApplicationListOptions(limit=250)))
    svix.endpoint.create(app, EndpointIn(url=recorder.url, event_types=[event_type]))
    message = svix.message.create(app, MessageIn(event_type=event_type, payload={}))
    assert recorder.next().headers["svix-id"] == message.id
    assert svix.authentication.app_portal_access(app, AppPortalAccessIn()).token

    assert refusal(svix.application.delete, app) == 403


@pytest.fixture
def portal(svix, customer):
    def make(**fields):
        access = svix.authentication.app_portal_access(customer.uid, AppPortalAccessIn(**fields))
        assert access.url.startswith(f"{customer.own.url}/portal#")
        return access.token

    return make


def test_a_portal_token_reaches_only_its_application(svix, customer, recorder, portal):
    theirs, other = client(customer.own, portal()), svix.application.create(ApplicationIn(name="B"))
    endpoint = theirs.endpoint.create(customer.id, EndpointIn(url=recorder.url)).id
    assert theirs.endpoint.get_secret(customer.uid, endpoint).key == customer.secret(endpoint)

    assert refusal(theirs.endpoint.list, other.id) == 404
    assert refusal(theirs.application.get, other.id) == 404
    assert refusal(theirs.application.list) == 403
    assert refusal(theirs.message.create, customer.id, MessageIn(event_type="a", payload={})) == 403
    assert refusal(theirs.authentication.app_portal_access, customer.id, AppPortalAccessIn()) == 403
    assert refusal(theirs.operational_webhook.endpoint.list) in (403, 404)


@pytest.mark.parametrize("limit", [{"read_only": True}, {"capabilities": ["ViewBase"]}])
def test_a_limited_portal_token_only_reads(customer, recorder, portal, limit):
    theirs, endpoint = client(customer.own, portal(**limit)), customer.endpoint()
    assert ids(theirs.endpoint.list(customer.id)) == [endpoint]
    assert refusal(theirs.endpoint.create, customer.id, EndpointIn(url=recorder.url)) == 403
    assert refusal(theirs.endpoint.get_secret, customer.id, endpoint) == 403


@pytest.mark.parametrize(("fields", "hours"), [({}, 7 * 24), ({"expiry": 7200}, 2)])
def test_a_portal_token_lasts_a_week_or_its_expiry(customer, portal, fields, hours):
    before = datetime.now(UTC) - timedelta(seconds=1)
    identity = Gateway(customer.own.url, portal(**fields), customer.id).get("/portal/api/whoami")
    made_at = datetime.fromisoformat(identity["expires_at"]) - timedelta(hours=hours)
    assert before <= made_at <= datetime.now(UTC)


def test_portal_tokens_end_by_logout_by_session_or_all_at_once(svix, customer, portal):
    first, second, third = (client(customer.own, portal(session_id=name)) for name in "abc")
    first.authentication.logout()
    assert refusal(first.endpoint.list, customer.id) == 401

    assert second.endpoint.list(customer.id).done
    svix.authentication.expire_all(customer.id, ApplicationTokenExpireIn(session_ids=["b"]))
    assert refusal(second.endpoint.list, customer.id) == 401

    assert third.endpoint.list(customer.id).done
    svix.authentication.expire_all(customer.id, ApplicationTokenExpireIn())
    assert refusal(third.endpoint.list, customer.id) == 401


def test_portal_access_creates_its_application(svix):
    uid = unique()
    given = AppPortalAccessIn(application=ApplicationIn(name="New", uid=uid))
    svix.authentication.app_portal_access(uid, given)
    assert svix.application.get(uid).name == "New"


def test_a_wrong_token_is_a_401(shared_gateway):
    with pytest.raises(HttpError) as caught:
        client(shared_gateway, "wrong").application.list()
    assert (caught.value.status_code, caught.value.code) == (401, "authentication_failed")
    assert caught.value.detail


def test_what_hookgate_lacks_is_said_to_be_unsupported(svix, customer):
    for call in (
        svix.connector.list,
        svix.ingest.source.list,
        lambda: svix.integration.list(customer.id),
        lambda: svix.message.expunge_all_contents(customer.id),
        lambda: svix.endpoint.get_attempt_stats(customer.id, customer.endpoint()),
    ):
        with pytest.raises(HttpError) as caught:
            call()
        assert caught.value.code == "not_supported"
        assert "not supported" in caught.value.detail


def test_health_needs_no_key(shared_gateway):
    client(shared_gateway, "wrong").health.get()
    for method in ("GET", "HEAD"):
        for path in ("health", "health/", "health/ping"):
            assert http.request(method, f"{shared_gateway.url}/api/v1/{path}").ok


def test_the_public_listener_does_not_serve_this_api(tmp_path):
    public = f"127.0.0.1:{free_port()}"
    with running_gateway(tmp_path, f"--public-listen={public}") as gateway:
        assert raw(gateway, "GET", "/app").status_code == 200
        assert raw(Gateway(f"http://{public}", gateway.key), "GET", "/app").status_code == 404
