<?php

// A sender that knows nothing of the move: php nene2_sender.php URL SECRET EVENT_ID

declare(strict_types=1);

[, $url, $secret, $id] = $argv;
$body = json_encode(['event_id' => is_numeric($id) ? (int) $id : $id, 'event_type' => 'order.paid']);
$signature = 'sha256=' . hash_hmac('sha256', $body, $secret);
echo file_get_contents($url, context: stream_context_create(['http' => [
    'method' => 'POST',
    'header' => "Content-Type: application/json\r\nX-Webhook-Signature: $signature",
    'content' => $body,
    'ignore_errors' => true,
]]));
