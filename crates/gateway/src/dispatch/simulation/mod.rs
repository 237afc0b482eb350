//! The simulation runs the real scheduler on a real store, in virtual time, to find the bugs that
//! depend on timing.
//!
//! The [`world`] stands in for the runner, the committer and the network, and makes their work come
//! late or fail. The [`operator`] publishes messages, changes endpoints and deliveries, and starts
//! [`tasks`]. The [`ledger`] keeps its own record of what each endpoint should get, and checks
//! every attempt against it.
//!
//! One seed decides a whole run, and a failure prints its seed. `HOOKGATE_SIMULATION_SEEDS=0..1000`
//! runs more of them.

mod large_jobs;
mod ledger;
mod operator;
mod receiver;
mod tasks;
mod world;

use std::{ops::Range, time::Duration};

use fastrand::Rng;
use hookgate_store::{Millis, Status};

use self::{receiver::Receiver, world::World};
use crate::Limits;

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const DAY: Millis = 24 * 60 * MINUTE;

const LIMITS: Limits = Limits {
    publish_bytes: 5 << 20,
    batch_messages: 1000,
    fan_out: 100_000,
    name_bytes: 255,
    url_bytes: 4096,
    endpoint_field_bytes: 16 << 10,
    inbound_bytes: 25 << 20,
    inbound_nesting: 128,
    schema_bytes: 128 << 10,
    event_types: 10_000,
    transform_bytes: 0,
    transform_time: Duration::ZERO,
    transform_memory: 0,
    transform_stack: 0,
    transform_processes: 0,
    active_endpoints: 1000,
    stored_endpoints: 1000,
    running_tasks: 1000,
    in_flight: 4096,
    in_flight_per_tenant: 1024,
    breaker_failures: 20,
    disable_after: Duration::from_secs(5 * 86_400),
};

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("HOOKGATE_SIMULATION_SEEDS") else { return 0..8 };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("HOOKGATE_SIMULATION_SEEDS is a range, such as 0..1000")
}

#[test]
fn the_invariants_hold_whatever_happens() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let limits = Limits {
            in_flight: [8, 16, 4096][random.usize(..3)],
            in_flight_per_tenant: [4, 8, 1024][random.usize(..3)],
            breaker_failures: [3, 20][random.usize(..2)],
            disable_after: Duration::from_secs([60, 86_400][random.usize(..2)]),
            ..LIMITS
        };
        let mut world = World::new(seed, limits);
        world.is_unreliable = true;
        world.byte_weight = if seed % 3 == 2 { 1000 } else { 1 };
        (0..random.usize(1..=10)).for_each(|_| world.add_random_endpoint());
        for _ in 0..200 {
            world.meddle();
            // Mostly close together, so that they race; at times far enough apart for lanes to idle.
            let longest = [5, 5, 50, 50, SECOND, SECOND, 5 * SECOND][random.usize(..7)];
            world.run_for(if random.u8(..60) == 0 { 3 * MINUTE } else { random.i64(0..longest) });
        }
        world.finish();
        println!("{} attempts", world.ledger.attempts);
    }
}

#[test]
fn hanging_endpoints_do_not_delay_a_healthy_one() {
    let mut world = World::new(1, Limits { in_flight: 16, in_flight_per_tenant: 16, ..LIMITS });
    let healthy = world.add_endpoint("one", Receiver::Healthy, |_| ());
    world.publish(healthy, None, None);
    world.run_for(SECOND);
    for tenant in ["one", "two"].repeat(15) {
        let hanging = world.add_endpoint(tenant, Receiver::Hanging, |_| ());
        for _ in 0..10 {
            world.publish(hanging, None, None);
        }
    }
    for _ in 0..150 {
        let delivery = world.publish(healthy, None, None);
        world.run_for(SECOND);
        assert_eq!(world.status(delivery), Status::Succeeded);
    }
    world.finish();
}

#[test]
fn endpoints_that_hung_before_a_restart_do_not_delay_a_healthy_one_after_it() {
    let mut world = World::new(5, Limits { in_flight: 16, ..LIMITS });
    let healthy = world.add_endpoint("one", Receiver::Healthy, |_| ());
    for _ in 0..40 {
        let hanging = world.add_endpoint("two", Receiver::Hanging, |_| ());
        world.publish(hanging, None, None);
    }
    world.run_for(2 * MINUTE);
    world.restart();
    world.run_for(SECOND);
    let delivery = world.publish(healthy, None, None);
    world.run_for(SECOND);
    assert_eq!(world.status(delivery), Status::Succeeded);
}

#[test]
fn a_stuck_key_delays_no_other_and_its_dead_letter_lets_the_next_go() {
    let mut world = World::new(2, LIMITS);
    let endpoint = world.add_endpoint("one", Receiver::Healthy, |settings| settings.ordered = true);
    let stuck = world.publish_poison(endpoint, Some("stuck"));
    let behind: Vec<_> = (0..200).map(|_| world.publish(endpoint, Some("stuck"), None)).collect();
    let other = world.publish(endpoint, Some("other"), None);
    world.run_for(SECOND);
    assert_eq!(world.status(other), Status::Succeeded);
    assert_eq!(world.status(behind[0]), Status::Pending);
    world.run_for(MINUTE);
    assert_eq!(world.status(stuck), Status::Dead);
    assert_eq!(world.status(behind[199]), Status::Succeeded);
}

#[test]
fn messages_that_always_fail_do_not_hold_the_breaker_open() {
    let mut world = World::new(3, LIMITS);
    let endpoint = world.add_endpoint("one", Receiver::Healthy, |_| ());
    let poison: Vec<_> = (0..7).map(|_| world.publish_poison(endpoint, None)).collect();
    world.run_for(10 * MINUTE);
    assert!(world.record(endpoint).health.failures > LIMITS.breaker_failures);
    let sound = world.publish(endpoint, None, None);
    world.run_for(MINUTE + SECOND);
    assert_eq!(world.status(sound), Status::Succeeded);
    world.run_for(MINUTE);
    assert!(poison.into_iter().all(|delivery| world.status(delivery) == Status::Dead));
}

#[test]
fn five_days_of_failure_deactivate_an_endpoint_across_restarts() {
    let mut world = World::new(4, LIMITS);
    world.audit_every = 10 * MINUTE;
    let endpoint = world.add_endpoint("one", Receiver::Down, |_| ());
    let pending: Vec<_> = (0..30).map(|_| world.publish(endpoint, None, None)).collect();
    for _ in 0..5 {
        world.restart();
        world.run_for(DAY - SECOND);
    }
    assert!(world.record(endpoint).active);
    assert!(pending.iter().all(|delivery| world.status(*delivery) == Status::Pending));
    let longest_gap = world.ledger.longest_probe_gap;
    assert!((SECOND..=MINUTE).contains(&longest_gap), "probes were {longest_gap} ms apart");

    world.run_for(2 * MINUTE);
    assert_eq!(world.record(endpoint).disabled_reason.unwrap(), "it had no success for 5 days");
    assert!(pending.iter().all(|delivery| world.status(*delivery) == Status::Dead));
    world.finish();
}

fn payload_key() -> hookgate_store::PayloadKey {
    hookgate_store::PayloadKey::new(&[1; 32])
}
