//! What callers see of tasks.

use super::*;

#[test]
fn each_long_operation_answers_with_its_task_for_a_caller_who_prefers_that() {
    let (server, gone) = (Server::dev(), Receiver::answering(410));
    let acme = server.new_tenant("acme");
    acme.endpoint(&gone.url, json!({"id": "hook", "paused": true, "max_concurrency": 1}));
    publish_numbers(&acme, 0..MANY, 7);
    let api = acme.with_header("Prefer", "wait=10, Respond-Async");
    let run = |reply: Reply, kind: &str, done: usize| {
        assert_eq!(reply.header("preference-applied"), Some("respond-async"), "{}", reply.text());
        let task = reply.expect(202);
        assert_includes(
            &task,
            json!({"kind": kind, "status": "running", "done": 0, "finished_at": null}),
        );
        let task = server.for_tenant("*").await_task(&task);
        assert_includes(&task, json!({"status": "finished", "done": done, "error": null}));
        assert!(millis(&task["created_at"]) <= millis(&task["finished_at"]));
    };
    run(api.patch("/endpoints/hook", json!({"ordered": true})), "switch_ordered", MANY);
    run(api.patch("/endpoints/hook", json!({"ordered": false})), "switch_ordered", MANY);
    run(api.delete("/endpoints/hook"), "deactivate_endpoint", MANY);
    assert_eq!(api.patch("/endpoints/hook", json!({"active": true})).expect(200)["id"], "hook");
    run(api.post("/endpoints/hook/backfill", json!({"since": "2020-01-01"})), "backfill", MANY);

    change(&acme, json!({"paused": false}));
    acme.await_list("/tasks?kind=deactivate_endpoint&status=finished", 2);
    assert_eq!(acme.get("/dead-letters/count").expect(200)["count"], MANY);
    change(&acme, json!({"active": true, "paused": true}));
    run(api.call("POST /dead-letters/replay"), "replay_dead_letters", MANY);
    run(api.delete("/dead-letters?all=true"), "clear_dead_letters", MANY);
    run(server.not_waiting().delete("/tenants/acme"), "erase_tenant", MANY);
    assert_eq!(column(&server.list("/tasks"), "kind"), ["erase_tenant"]);
    assert_eq!((row_count(&server, "queue"), row_count(&server, "lane_holds")), (0, 0));
}

#[test]
fn a_task_is_seen_only_in_its_own_tenant() {
    let server = Server::dev();
    let (acme, other) = (server.new_tenant("acme"), server.new_tenant("other"));
    let path = |reply: Reply| format!("/tasks/{}", text(&reply.expect(202)["id"]));
    let own = path(acme.not_waiting().call("POST /dead-letters/replay"));
    server.new_tenant("gone");
    let erasure = path(server.not_waiting().delete("/tenants/gone"));

    for caller in [&acme, &acme.new_portal_link()] {
        assert_eq!(caller.get(&own).expect(200)["tenant_id"], "acme");
        assert_eq!(column(&caller.list("/tasks"), "kind"), ["replay_dead_letters"]);
    }
    for caller in [&other, &other.new_portal_link(), &server.new_key(json!({"scope": "manage"}))] {
        caller.get(&own).expect(404);
        caller.get(&erasure).expect(404);
        assert!(caller.list("/tasks").is_empty());
    }
    assert_eq!(server.get(&erasure).expect(200)["tenant_id"], Value::Null);
    assert_eq!(server.for_tenant("*").list("/tasks?limit=1").len(), 2);
    server.get("/tasks/task_1").expect(404);
    server.get("/tasks?kind=chore").expect_invalid("kind");
    server.get("/tasks?status=late").expect_invalid("status");
}

/// A node that takes a step holds this lock too, and the others pass the task by.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_locked_task_delays_no_other_counts_toward_the_limit_and_fails_as_its_route_did() {
    let install = Install::postgres();
    let nodes = [(); 2].map(|()| install.start(&["--dev", "--max-running-tasks", "1"]));
    let (database, receiver) = (install.database.as_ref().unwrap(), Receiver::answering(200));
    let acme = nodes[0].new_tenant("acme");
    acme.endpoint(&receiver.url, json!({"id": "hook"}));
    // It keeps a backfill at its start until the test holds the lock.
    let stall =
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER stall BEFORE UPDATE ON hookgate.tasks FOR EACH ROW EXECUTE FUNCTION stall()";
    database.sql(stall).unwrap();
    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| acme.post("/endpoints/hook/backfill", json!({"since": "2020-01-01"})));
        let task = acme.await_list("/tasks", 1).remove(0);
        let holder = database.connect();
        holder.sql("BEGIN; SELECT id::text FROM hookgate.tasks FOR UPDATE").unwrap();
        let pass = "CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'";
        database.sql(pass).unwrap();

        acme.call("POST /dead-letters/replay").expect_problem(503, "limit of 1 running");
        nodes[1].call("POST /dead-letters/replay").expect(202);
        acme.delete("/endpoints/hook").expect(204);
        holder.sql("COMMIT").unwrap();
        assert_eq!(
            waiting.join().unwrap().expect_problem(409, "inactive")["code"],
            "endpoint_inactive"
        );
        let failed = nodes[1].for_tenant("acme").await_task(&task);
        assert_includes(
            &failed,
            json!({"status": "failed", "error": "The endpoint is inactive. Activate it first."}),
        );
    });
}
