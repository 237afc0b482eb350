<?php

// Writes what a NextPDF application can export, and prints the body that its dead letter had:
// php nextpdf_files.php FOLDER OWN_URL OTHER_URL FLAGS

declare(strict_types=1);

enum JobEventType: string
{
    case Progress = 'progress';
    case Completed = 'completed';
}

final class WebhookRegistration
{
    public function __construct(
        public readonly string $id,
        public readonly string $tenantId,
        public readonly string $url,
        public readonly array $events,
        public readonly string $secret,
        public readonly bool $active = true,
        public readonly ?string $description = null,
    ) {
    }
}

final class WebhookPayload
{
    public function __construct(
        public readonly string $deliveryId,
        public readonly string $jobId,
        public readonly JobEventType $eventType,
        public readonly array $data,
        public readonly DateTimeImmutable $timestamp,
        public readonly string $tenantId,
    ) {
    }

    public function toJson(): string
    {
        return json_encode([
            'delivery_id' => $this->deliveryId,
            'job_id' => $this->jobId,
            'event_type' => $this->eventType,
            'data' => $this->data,
            'timestamp' => $this->timestamp->format(DATE_RFC3339_EXTENDED),
            'tenant_id' => $this->tenantId,
        ], JSON_UNESCAPED_SLASHES);
    }
}

final class DeadLetterEntry
{
    public function __construct(
        public readonly string $id,
        public readonly string $registrationId,
        public readonly WebhookPayload $payload,
        public readonly int $attempts,
        public readonly string $lastError,
        public readonly ?int $lastHttpStatus,
        public readonly DateTimeImmutable $failedAt,
        public readonly bool $replayed = false,
    ) {
    }
}

[, $folder, $ownUrl, $otherUrl, $flags] = $argv;
$registrations = [
    1 => new WebhookRegistration('billing', 'acme', $ownUrl, [JobEventType::Completed], 'acme-secret'),
    2 => new WebhookRegistration('audit', 'acme', $otherUrl, [], 'audit-secret', description: 'Prüfung'),
    5 => new WebhookRegistration('billing', 'globex', $otherUrl, [], 'globex-secret', active: false),
];
$time = new DateTimeImmutable('2025-07-01 12:00:00.678', new DateTimeZone('Europe/Berlin'));
$data = ['url' => 'https://files.test/a b.pdf', 'title' => "Zoë 🙂\n", 'z' => 1.5, 'a' => PHP_INT_MAX, 'none' => []];
$deliveryId = '0123456789abcdef0123456789abcdef';
$payload = new WebhookPayload($deliveryId, 'job/1', JobEventType::Completed, $data, $time, 'acme');
$letters = [new DeadLetterEntry('dl-1', 'billing', $payload, 5, 'HTTP 503', 503, $time)];

file_put_contents("$folder/registrations.json", json_encode($registrations, (int) $flags));
file_put_contents("$folder/dead-letters.json", json_encode($letters, (int) $flags));
echo $payload->toJson();
