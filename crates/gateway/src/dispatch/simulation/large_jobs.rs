//! How the bytes in flight are shared. The ledger checks the budget at each attempt.

use hookgate_store::Id;

use super::*;

fn new_world() -> World {
    let mut world = World::new(6, LIMITS);
    world.byte_weight = 1000;
    world
}

fn publish(world: &mut World, endpoint: i64, megabytes: usize) -> Id {
    world.publish_sized(endpoint, megabytes * 1000, None, None)
}

fn add_quick_endpoint(world: &mut World, tenant_id: &str) -> i64 {
    let endpoint = world.add_endpoint(tenant_id, Receiver::Healthy, |_| ());
    world.publish(endpoint, None, None);
    world.run_for(SECOND);
    endpoint
}

#[test]
fn hanging_endpoints_leave_quick_ones_their_concurrency() {
    let mut world = new_world();
    let quick = ["one", "other"].map(|tenant_id| add_quick_endpoint(&mut world, tenant_id));
    for tenant_id in ["one", "two", "three", "four", "five"].repeat(4) {
        let hanging = world.add_endpoint(tenant_id, Receiver::Hanging, |_| ());
        for _ in 0..32 {
            publish(&mut world, hanging, 1);
        }
    }
    world.run_for(20 * SECOND);
    for endpoint in quick {
        for _ in 0..100 {
            world.publish(endpoint, None, None);
            publish(&mut world, endpoint, 1);
        }
        world.run_for(SECOND);
        assert_eq!(world.ledger.pending(endpoint), []);
    }
    world.finish();
}

#[test]
fn first_attempts_wait_for_the_budget_and_each_has_its_turn() {
    let mut world = new_world();
    for tenant_id in ["one", "two", "three", "four", "five", "six"].repeat(30) {
        let hanging = world.add_endpoint(tenant_id, Receiver::Hanging, |_| ());
        publish(&mut world, hanging, 5);
    }
    world.run_for(SECOND);
    assert_eq!(world.ledger.attempts, (224_usize << 20).div_ceil(5_000_000));
    world.run_for(2 * MINUTE);
    for endpoint in world.ledger.endpoint_rows() {
        assert!(world.record(endpoint).health.failures > 0);
    }
    world.finish();
}

#[test]
fn a_job_larger_than_the_budget_goes_and_shuts_no_quick_endpoint_out() {
    let mut world = new_world();
    let quick = add_quick_endpoint(&mut world, "one");
    let hanging = world.add_endpoint("one", Receiver::Hanging, |_| ());
    for _ in 0..3 {
        publish(&mut world, hanging, 300);
    }
    for megabytes in [1, 300, 1] {
        world.run_for(10 * SECOND);
        let delivery = publish(&mut world, quick, megabytes);
        world.run_for(SECOND);
        assert_eq!(world.status(delivery), Status::Succeeded);
    }
    world.finish();
}
