//! The child processes in which scripts run.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::*;

/// Each living process, with its parent and the milliseconds of processor time that it has had.
fn processes() -> Vec<(Pid, Option<Pid>, u64)> {
    let (mut system, details) =
        (System::new().unwrap(), ProcessRefreshKind::nothing().with_cpu().without_tasks());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let living = system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie);
    living.map(|it| (it.pid(), it.parent(), it.accumulated_cpu_time())).collect()
}

#[track_caller]
fn await_child(server: &Server, least_millis: u64) -> Pid {
    let parent = Some(Pid::from_u32(server.pid()));
    eventually("the server has such a child", || {
        processes().into_iter().find(|it| it.1 == parent && it.2 >= least_millis).map(|it| it.0)
    })
}

#[test]
fn an_idle_process_that_died_costs_no_delivery() {
    let (server, receiver) = transforming("w.payload += 1");
    deliver(&server, &receiver, "1");
    let child = await_child(&server, 0);
    signal(child.as_u32(), "KILL");
    wait_until("it is dead", || processes().iter().all(|it| it.0 != child));
    assert_eq!(deliver(&server, &receiver, "1").text(), "2");
}

#[test]
fn an_endless_script_does_not_outlive_a_killed_server() {
    let (server, receiver) =
        (Server::dev_with(&["--transform-time", "3s"]), Receiver::answering(200));
    let transform = script("Array.prototype.reverse.call({length: 2 ** 53 - 1})");
    server.endpoint(&receiver.url, json!({"transform": transform}));
    server.publish_one();
    let child = await_child(&server, 300);
    server.kill();

    let time_taken = || processes().into_iter().find(|it| it.0 == child).map(|it| it.2);
    wait_until("it ends, or is far past its limit", || time_taken().is_none_or(|it| it > 10_000));
    let has_outlived = time_taken().inspect(|_| signal(child.as_u32(), "KILL")).is_some();
    assert!(!has_outlived);
}
