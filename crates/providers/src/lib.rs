//! Verify the webhooks of Stripe, GitHub, Slack and other providers.
