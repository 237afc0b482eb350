//! The rules of Svix's API that its SDKs do not try: rights, secrets and odd input.

mod odd_input;
mod one_store;
mod rights;
mod secrets;

use serde_json::{Value, json};

use crate::support::*;

/// The same caller's client for this API.
fn svix(caller: &Api) -> Api {
    caller.under("/api/v1").connecting_anew()
}

/// The least that a route asks of its caller.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Needs {
    Reading,
    Publishing,
    Resending,
    /// A portal's user may do this too.
    Managing,
    Owning,
    Catalogue,
    Onboarding,
    Admin,
}

struct Route {
    method: &'static str,
    path: String,
    body: Value,
    needs: Needs,
}

/// The application `acme`, with the endpoint `e` and the message `m`, which has had an attempt.
struct Application {
    server: Server,
    /// A client for Hookgate's own API, with a key of that tenant.
    owner: Api,
    receiver: Receiver,
    attempt: String,
    task: String,
}

impl Application {
    fn new() -> Self {
        let (server, receiver) =
            (Server::dev_with(&["--portal-transforms"]), Receiver::answering(200));
        let (owner, api) = (server.new_tenant("acme"), svix(&server));
        let schemas = json!({"1": {"examples": [{}]}});
        api.post("/event-type", json!({"name": "a.b", "description": "", "schemas": schemas}))
            .expect(201);
        api.post("/app/acme/endpoint", json!({"uid": "e", "url": receiver.url})).expect(201);
        api.post("/app/acme/msg", json!({"eventId": "m", "eventType": "a.b", "payload": {}}))
            .expect(202);
        let attempt = eventually("there is an attempt", || {
            api.get("/app/acme/attempt/msg/m").expect(200)["data"][0].get("id").map(text)
        });
        let task = api.post("/app/acme/endpoint/e/recover", json!({"since": in_seconds(0)}));
        Self { server, owner, receiver, attempt, task: text(&task.expect(202)["id"]) }
    }

    /// Every route, with a body that is in order. Those that delete come last.
    fn routes(&self) -> Vec<Route> {
        use Needs::*;
        let (app, endpoint, message) = ("/app/acme", "/app/acme/endpoint/e", "/app/acme/msg/m");
        let attempt = &format!("{message}/attempt/{}", self.attempt);
        let labels = json!({"eventType": "a.b", "channels": ["c"]});
        let settings = json!({"url": self.receiver.url, "description": "d", "eventTypes": ["a.b"], "metadata": {"a": "b"}, "throttleRate": 500});
        let (since, headers) = (json!({"since": in_seconds(0)}), json!({"headers": {"X-A": "b"}}));
        let named =
            json!({"name": "a.b", "description": "d", "schemas": {"1": {"examples": [{}]}}});
        let spec = json!({"spec": {"webhooks": {"c.d": {"post": {}}}}});
        let script =
            json!({"code": "const handler = it => it", "enabled": true, "variables": {"a": "b"}});
        let none = &Value::Null;
        let routes = [
            ("GET", "/app", "", none, Onboarding),
            ("POST", "/app", "", &json!({"name": "New", "uid": "new"}), Onboarding),
            ("GET", app, "", none, Reading),
            ("PUT", app, "", &json!({"name": "Acme"}), Onboarding),
            ("PATCH", app, "", &json!({"name": "Acme"}), Onboarding),
            ("GET", app, "/endpoint", none, Reading),
            ("POST", app, "/endpoint", &settings, Managing),
            ("GET", endpoint, "", none, Reading),
            ("PUT", endpoint, "", &settings, Managing),
            ("PATCH", endpoint, "", &settings, Managing),
            ("GET", endpoint, "/secret", none, Managing),
            (
                "POST",
                endpoint,
                "/secret/rotate",
                &json!({"key": null, "gracePeriodSeconds": 0}),
                Managing,
            ),
            ("GET", endpoint, "/headers", none, Reading),
            ("PUT", endpoint, "/headers", &headers, Managing),
            ("PATCH", endpoint, "/headers", &headers, Managing),
            ("GET", endpoint, "/transformation", none, Reading),
            ("PATCH", endpoint, "/transformation", &script, Managing),
            ("GET", endpoint, "/stats", none, Reading),
            ("GET", endpoint, "/msg", none, Reading),
            ("POST", endpoint, "/recover", &since, Resending),
            ("POST", endpoint, "/replay-missing", &since, Resending),
            (
                "POST",
                endpoint,
                "/bulk-replay",
                &merged(
                    json!({"channel": "c", "tag": "t", "eventTypes": ["a.b"], "status": 0}),
                    &since,
                ),
                Resending,
            ),
            (
                "POST",
                endpoint,
                "/send-example",
                &json!({"eventType": "a.b", "exampleIndex": 0}),
                Resending,
            ),
            ("GET", app, "/msg", none, Reading),
            (
                "POST",
                app,
                "/msg",
                &merged(
                    json!({"payload": {}, "eventId": null, "tags": ["t"], "deliverAt": null, "transformationsParams": null}),
                    &labels,
                ),
                Publishing,
            ),
            ("POST", app, "/msg/precheck/active", &labels, Publishing),
            ("GET", message, "", none, Reading),
            ("GET", message, "/endpoint", none, Reading),
            ("POST", message, "/endpoint/e/resend", &json!({}), Resending),
            ("GET", attempt, "", none, Reading),
            ("GET", app, "/attempt/msg/m", none, Reading),
            ("GET", app, "/attempt/endpoint/e", none, Reading),
            ("GET", "/background-task", "", none, Reading),
            ("GET", "/background-task/", &self.task, none, Reading),
            ("GET", "/event-type", "", none, Reading),
            ("GET", "/event-type/a.b", "", none, Reading),
            ("POST", "/event-type", "", &json!({"name": "b.c", "description": "d"}), Catalogue),
            ("PUT", "/event-type/a.b", "", &named, Catalogue),
            ("PATCH", "/event-type/a.b", "", &named, Catalogue),
            ("POST", "/event-type/import/openapi", "", &spec, Catalogue),
            (
                "POST",
                "/auth/app-portal-access/acme",
                "",
                &json!({"expiry": 60, "sessionId": "s", "featureFlags": ["f"]}),
                Owning,
            ),
            (
                "POST",
                "/auth/app/acme/expire-all",
                "",
                &json!({"expiry": 3600, "sessionIds": ["s"]}),
                Owning,
            ),
            ("DELETE", attempt, "/content", none, Owning),
            ("DELETE", message, "/content", none, Owning),
            ("DELETE", endpoint, "", none, Managing),
            ("DELETE", "/event-type/a.b", "", none, Catalogue),
            ("DELETE", app, "", none, Admin),
        ];
        Vec::from(routes.map(|(method, start, end, body, needs)| Route {
            method,
            path: format!("{start}{end}"),
            body: body.clone(),
            needs,
        }))
    }
}

impl Route {
    fn call(&self, caller: &Api) -> Reply {
        svix(caller).send(self.method, &self.path, self.body.to_string())
    }
}
