<?php

// Receives webhooks in the `nextpdf` format.
//
// WEBHOOK_SECRET=... php -d enable_post_data_reading=0 -S 127.0.0.1:9000 receiver.php
//
// Without that setting PHP consumes a multipart body, whose signature then cannot be checked.
//
// During a rotation, give the new secret as WEBHOOK_NEXT_SECRET. Either one is then accepted.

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

/** @param string[] $secrets */
function receive(array $secrets): int
{
    $body = (string) file_get_contents('php://input');
    $timestamp = (string) ($_SERVER['HTTP_X_NEXTPDF_TIMESTAMP'] ?? '');
    $signature = (string) ($_SERVER['HTTP_X_NEXTPDF_SIGNATURE'] ?? '');
    if (!array_filter($secrets, fn ($secret) => verify($secret, $timestamp, $signature, $body))) {
        return 401;
    }
    // The body is a message's JSON envelope, or a forwarded event as its provider sent it.
    // A delivery can arrive twice: skip an id that you have handled. This header is unsigned.
    error_log('received ' . ($_SERVER['HTTP_X_NEXTPDF_DELIVERY_ID'] ?? ''));
    return 204;
}

$secret = getenv('WEBHOOK_SECRET') ?: throw new Exception('WEBHOOK_SECRET is not set');
http_response_code(receive(array_filter([$secret, getenv('WEBHOOK_NEXT_SECRET')])));
