//! Exponential backoff, as pure arithmetic.

use std::time::Duration;

/// How many attempts a delivery gets, and how long it waits between them.
///
/// ```
/// let policy = hookgate_webhook::WebhookRetryPolicy::default();
/// assert_eq!([1, 2, 3, 4].map(|n| policy.delay_for_attempt(n).as_secs()), [1, 2, 4, 8]);
/// assert!(policy.should_retry(4) && !policy.should_retry(5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WebhookRetryPolicy {
    max_attempts: u32,
    base_delay: Duration,
    max_delay: Duration,
}

impl WebhookRetryPolicy {
    /// `max_attempts` includes the first, which is always made: 0 counts as 1.
    pub const fn new(max_attempts: u32, base_delay: Duration, max_delay: Duration) -> Self {
        let max_attempts = if max_attempts == 0 { 1 } else { max_attempts };
        Self { max_attempts, base_delay, max_delay }
    }

    /// 10 attempts over about 17 minutes: from 2 s, capped at 600 s.
    pub const fn aggressive() -> Self {
        Self::new(10, Duration::from_secs(2), Duration::from_secs(600))
    }

    /// 25 attempts over about 77 hours: from 5 s, capped at 6 hours.
    pub const fn patient() -> Self {
        Self::new(25, Duration::from_secs(5), Duration::from_secs(21_600))
    }

    /// The total number of attempts.
    pub const fn max_attempts(&self) -> u32 {
        self.max_attempts
    }

    /// The wait after the first attempt.
    pub const fn base_delay(&self) -> Duration {
        self.base_delay
    }

    /// The longest wait.
    pub const fn max_delay(&self) -> Duration {
        self.max_delay
    }

    /// The wait after attempt `n`, counted from 1: `base × 2^(n−1)`, capped.
    pub fn delay_for_attempt(&self, n: u32) -> Duration {
        let factor = 2_u128.saturating_pow(n.saturating_sub(1));
        let nanos = self.base_delay.as_nanos().saturating_mul(factor);
        Duration::from_nanos_u128(nanos.min(self.max_delay.as_nanos()))
    }

    /// Whether another attempt is left after `attempts_made`.
    pub const fn should_retry(&self, attempts_made: u32) -> bool {
        attempts_made < self.max_attempts
    }
}

impl Default for WebhookRetryPolicy {
    /// 5 attempts over 15 s: from 1 s, capped at 300 s.
    fn default() -> Self {
        Self::new(5, Duration::from_secs(1), Duration::from_secs(300))
    }
}
