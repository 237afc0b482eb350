use std::time::Duration;

use hookgate_webhook::WebhookRetryPolicy as Policy;

#[test]
fn the_named_policies_have_their_figures() {
    let figures = |policy: Policy| {
        let waits =
            (1..).take_while(|&n| policy.should_retry(n)).map(|n| policy.delay_for_attempt(n));
        let times = [policy.base_delay(), policy.max_delay(), waits.sum()];
        (policy.max_attempts(), times.map(|time| time.as_secs()))
    };
    assert_eq!(figures(Policy::default()), (5, [1, 300, 15]));
    assert_eq!(figures(Policy::aggressive()), (10, [2, 600, 1_022]));
    assert_eq!(figures(Policy::patient()), (25, [5, 21_600, 278_555]));
}

#[test]
fn waits_double_up_to_the_cap_and_never_overflow() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut duration = || Duration::from_nanos(rng.u64(..) >> rng.u32(..64));
    let extremes = [(Duration::ZERO, Duration::MAX), (Duration::MAX, Duration::MAX)];
    for (base, cap) in (0..200).map(|_| (duration(), duration())).chain(extremes) {
        let policy = Policy::new(u32::MAX, base, cap);
        let mut expected = base.min(cap);
        for n in 1..200 {
            assert_eq!(policy.delay_for_attempt(n), expected);
            expected = expected.saturating_mul(2).min(cap);
        }
        assert_eq!(policy.delay_for_attempt(u32::MAX), expected);
        assert_eq!(policy.delay_for_attempt(0), policy.delay_for_attempt(1));
    }
}

#[test]
fn the_first_attempt_is_always_counted() {
    assert_eq!(Policy::new(0, Duration::ZERO, Duration::ZERO).max_attempts(), 1);
}
