<?php

// Receives webhooks in the `nextpdf` format.
//
// WEBHOOK_SECRET=... php -S 127.0.0.1:9000 receiver.php

declare(strict_types=1);

const TOLERANCE_SECONDS = 300;

/** `$body` must be the bytes as they arrived, before any JSON parser has seen them. */
function verify(string $secret, string $timestamp, string $signature, string $body): bool
{
    if (preg_match('/^\d{1,12}$/D', $timestamp) !== 1) {
        return false;
    }
    if (abs(time() - (int) $timestamp) > TOLERANCE_SECONDS) {
        return false;
    }
    return hash_equals('sha256=' . hash_hmac('sha256', "{$timestamp}.{$body}", $secret), $signature);
}

function receive(string $secret): int
{
    $body = (string) file_get_contents('php://input');
    $timestamp = (string) ($_SERVER['HTTP_X_NEXTPDF_TIMESTAMP'] ?? '');
    $signature = (string) ($_SERVER['HTTP_X_NEXTPDF_SIGNATURE'] ?? '');
    if (!verify($secret, $timestamp, $signature, $body)) {
        return 401;
    }
    // A delivery can arrive twice: skip a `delivery_id` that you have already handled.
    /** @var array{delivery_id: string} $event */
    $event = json_decode($body, true, flags: JSON_THROW_ON_ERROR);
    error_log("received {$event['delivery_id']}");
    return 204;
}

http_response_code(receive(getenv('WEBHOOK_SECRET') ?: throw new Exception('WEBHOOK_SECRET is not set')));
