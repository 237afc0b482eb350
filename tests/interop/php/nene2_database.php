<?php

// Makes the database of a NENE2 gateway: php nene2_database.php FILE

declare(strict_types=1);

date_default_timezone_set('Asia/Tokyo');
$db = new PDO('sqlite:' . $argv[1]);
$db->exec('CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT, secret TEXT, active INTEGER, created_at TEXT)');
$db->exec('CREATE TABLE webhook_events (
    id INTEGER PRIMARY KEY, source_id INTEGER, event_id TEXT, event_type TEXT, payload TEXT, received_at TEXT)');

$made = 1_700_000_000;
$source = $db->prepare('INSERT INTO sources VALUES (?, ?, ?, ?, ?)');
$source->execute([3, 'Old shop', 'old-secret', false, date('c', $made)]);
$source->execute([8, '請求', 'billing-secret', true, date('Y-m-d H:i:s', $made)]);

$event = $db->prepare('INSERT INTO webhook_events VALUES (?, ?, ?, ?, ?, ?)');
foreach ([[11, 8, 'evt-1', 'Y-m-d H:i:s'], [12, 3, 'evt-1', 'c'], [40, 8, 77, 'U']] as [$id, $of, $name, $format]) {
    $body = json_encode(['event_id' => $name, 'event_type' => 'order.paid', 'order' => 'Nº 7/1']);
    $event->execute([$id, $of, $name, 'order.paid', $body, date($format, $made)]);
}
