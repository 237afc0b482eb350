//! Starting the real tasks, taking their steps, and checking what each step has changed.

use hookgate_store::{
    Committed, EndpointRecord, Expansion, Id, NewTask, Origin, Page, Queued, Status, TaskFilter,
    TaskKind, TaskRecord, TaskStatus,
};
use serde::Serialize;

use super::{
    LIMITS, MINUTE, SECOND,
    receiver::Receiver,
    world::{Event, World},
};
use crate::{
    news::News,
    tasks::{Letters, Missed, Progress, advance, fail, start_order_switch},
};

impl World {
    pub fn deactivate(&mut self, endpoint: i64) {
        let (record, now) = (EndpointRecord { active: false, ..self.record(endpoint) }, self.now);
        self.store(|tx| {
            tx.save_endpoint(&record)?;
            tx.start_deactivation(&record.tenant_id, endpoint, now)
        });
        self.ledger.endpoint(endpoint).active = false;
        self.lane_changed(endpoint);
        self.run_tasks();
    }

    pub fn switch_ordered(&mut self, endpoint: i64) {
        self.change(endpoint, |settings| settings.ordered = !settings.ordered);
        let (record, now) = (self.record(endpoint), self.now);
        self.store(|tx| Ok(start_order_switch(tx, &record, now).unwrap()));
        self.ledger.endpoint(endpoint).is_held = true;
        self.run_tasks();
    }

    /// Of all of its tenant's endpoints.
    pub fn replay_all(&mut self, endpoint: i64) {
        let letters = Letters {
            endpoint_id: None,
            replayed: Some(false),
            since: None,
            until: None,
            last_row: self.store(|tx| tx.last_dead_letter_row()),
            without_forwarding: false,
        };
        self.start_task(endpoint, TaskKind::ReplayDeadLetters, letters);
    }

    pub fn backfill(&mut self, endpoint: i64) {
        let missed = Missed { endpoint, since: 0, until: self.now + 1 };
        self.start_task(endpoint, TaskKind::Backfill, missed);
    }

    pub fn running_tasks(&mut self) -> Vec<TaskRecord> {
        let filter = TaskFilter { status: Some(TaskStatus::Running), ..TaskFilter::default() };
        self.store(|tx| tx.list_tasks(&filter, Page::of(1000))).items
    }

    /// Of a task or of a wide batch. False if there is neither.
    pub fn take_task_step(&mut self) -> bool {
        let running = self.running_tasks();
        if (running.is_empty() || self.random.bool()) && self.expand_fan_outs() {
            return true;
        }
        let Some(task) = self.random.choice(running) else { return false };
        let (rows, retention, now) = (self.task_rows, self.config.retention, self.now);
        let mut news = Vec::new();
        let progress = self.store(|tx| {
            let progress = advance(tx, task.id.row, rows, retention, now, &mut news);
            Ok(progress.unwrap_or_else(|error| {
                assert_eq!(
                    (task.kind, error.code),
                    (TaskKind::Backfill, "endpoint_inactive"),
                    "{error}"
                );
                fail(tx, task.id.row, &error, now, &mut news).unwrap()
            }))
        });
        assert_ne!(progress, Progress::NotTaken);
        for endpoint in self.ledger.endpoint_rows() {
            if *self.ledger.endpoint(endpoint).tenant_id == task.tenant_id {
                self.account_for(&task, endpoint);
            }
        }
        for news in news {
            match news {
                News::LaneChanged(endpoint) => self.lane_changed(endpoint),
                News::Queued(all) => all.into_iter().for_each(|it| self.report(Event::Queued(it))),
                other => panic!("a task told of {other:?}"),
            }
        }
        true
    }

    /// Whatever else a step changes is not entered in the ledger, and is thus found out.
    fn account_for(&mut self, task: &TaskRecord, endpoint: i64) {
        self.ledger.endpoint(endpoint).is_held = self.store(|tx| tx.is_lane_held(endpoint));
        match task.kind {
            TaskKind::DeactivateEndpoint if task.subject == Some(endpoint) => {
                for (id, status) in self.changed(self.ledger.pending(endpoint)) {
                    self.ledger.ended_by_deactivation(id, status);
                }
            }
            TaskKind::ReplayDeadLetters => {
                let changed = self.changed(self.ledger.dead(endpoint));
                changed.into_iter().for_each(|(id, _)| self.ledger.resent(id));
            }
            TaskKind::Backfill => {
                let changed = self.changed(self.ledger.interrupted(endpoint));
                changed.into_iter().for_each(|(id, _)| self.ledger.resent(id));
                self.account_for_new_deliveries(endpoint);
            }
            _ => {}
        }
    }

    fn account_for_new_deliveries(&mut self, endpoint: i64) {
        let missed = Vec::from_iter(self.ledger.missed(endpoint).into_iter().map(Origin::Message));
        for delivery in self.store(|tx| tx.deliveries_of(&missed)) {
            self.ledger.queued(delivery.id, delivery.origin.row(), endpoint);
        }
    }

    /// False if there are none.
    fn expand_fan_outs(&mut self) -> bool {
        for endpoint in self.ledger.endpoint_rows() {
            let tenant_id = self.ledger.endpoint(endpoint).tenant_id.clone();
            let mut fan_outs = self.store(|tx| tx.next_fan_outs(&tenant_id));
            if fan_outs.is_empty() {
                continue;
            }
            for (target, ordered) in fan_outs.iter_mut().flat_map(|fan_out| &mut fan_out.targets) {
                *ordered = self.ledger.endpoint(*target).settings.ordered;
            }
            let version = self.store(|tx| tx.tenant(&tenant_id)).unwrap().version;
            let (step, now) =
                (Expansion { tenant_id, version, fan_outs, inactive: Vec::new() }, self.now);
            let mut queued = Queued::default();
            self.store(|tx| tx.expand(&step, now, &mut queued)).unwrap();
            self.ledger
                .endpoint_rows()
                .into_iter()
                .for_each(|row| self.account_for_new_deliveries(row));
            self.report(Event::Committed(Committed { queued, ..Committed::default() }));
            return true;
        }
        false
    }

    fn changed(&mut self, deliveries: Vec<Id>) -> Vec<(Id, Status)> {
        let mut found = Vec::from_iter(deliveries.into_iter().map(|id| (id, self.status(id))));
        found.retain(|(id, status)| *status != self.ledger.status(*id));
        found
    }

    fn start_task(&mut self, endpoint: i64, kind: TaskKind, arguments: impl Serialize) {
        let (tenant_id, now) = (self.ledger.endpoint(endpoint).tenant_id.clone(), self.now);
        let arguments = Some(serde_json::to_string(&arguments).unwrap());
        self.store(|tx| {
            tx.start_task(NewTask { tenant_id: &tenant_id, kind, subject: None, arguments }, now)
        });
        self.run_tasks();
    }
}

#[test]
fn a_wide_batch_stays_in_order_through_tasks_and_crashes() {
    let mut world = World::new(6, LIMITS);
    (world.is_unreliable, world.task_rows) = (true, 150);
    let endpoint = world.add_endpoint("one", Receiver::Healthy, |_| ());
    let keys = Vec::from_iter((0..2100).map(|number| (number % 30).to_string()));
    world.publish_batch(endpoint, keys.iter().map(|key| (10, Some(key.as_str()), None)));
    assert!(world.take_task_step(), "a wide batch is queued in steps");
    world.switch_ordered(endpoint);
    let crash_and_run = |world: &mut World| {
        for _ in 0..5 {
            world.run_for(40);
            world.restart();
        }
        world.run_for(2 * SECOND);
    };
    crash_and_run(&mut world);
    world.deactivate(endpoint);
    crash_and_run(&mut world);
    assert!(world.ledger.interrupted(endpoint).len() > world.task_rows);
    world.publish_batch(endpoint, keys[..200].iter().map(|key| (10, Some(key.as_str()), None)));
    world.reactivate(endpoint);
    world.backfill(endpoint);
    crash_and_run(&mut world);
    world.run_for(MINUTE);
    world.finish();
    assert_eq!(world.ledger.count(Status::Succeeded), 2300);
}
