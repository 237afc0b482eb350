// Transformations to start from. Each shortens the data to what its chat tool takes.

/** @type {Record<string, string>} */
export const RECIPES = {
  Blank: `function handler(webhook) {
  // Change webhook.payload, headers, method or url here.
  // To send nothing, set webhook.cancel to true.
  return webhook;
}
`,
  Slack: `function handler(webhook) {
  const data = JSON.stringify(webhook.payload, null, 2);
  // Plain text, so that nothing in the data can mention anyone.
  const plain = (text) => ({ type: "plain_text", text });
  const title = webhook.eventType || "Webhook";
  webhook.payload = {
    text: title.replace(/[<>&]/g, " "),
    blocks: [
      { type: "header", text: plain(title.slice(0, 150)) },
      { type: "section", text: plain(data.slice(0, 3000)) },
    ],
  };
  return webhook;
}
`,
  Discord: `function handler(webhook) {
  const data = JSON.stringify(webhook.payload, null, 2);
  const title = (webhook.eventType || "Webhook").slice(0, 256);
  const description = "\`\`\`json\\n" + data.slice(0, 4000) + "\\n\`\`\`";
  webhook.payload = {
    embeds: [{ title, description }],
    allowed_mentions: { parse: [] },
  };
  return webhook;
}
`,
  Teams: `function handler(webhook) {
  const data = JSON.stringify(webhook.payload, null, 2);
  const content = {
    type: "AdaptiveCard",
    version: "1.4",
    body: [
      { type: "TextBlock", text: webhook.eventType || "Webhook", weight: "Bolder" },
      { type: "TextBlock", text: data.slice(0, 6000), fontType: "Monospace", wrap: true },
    ],
  };
  const contentType = "application/vnd.microsoft.card.adaptive";
  webhook.payload = { type: "message", attachments: [{ contentType, content }] };
  return webhook;
}
`,
};
