// The same bot as a server. It streams each answer as server-sent events.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { systemMessage } from "./context.js";

const client = new OpenAI();

createServer(async (request, response) => {
  if (request.url === "/health") {
    response.end("ok");
    return;
  }
  const { question } = (await json(request)) as { question: string };
  const stream = await client.chat.completions.create({
    model: "gpt-4o-mini",
    stream: true,
    messages: [
      { role: "system", content: systemMessage() },
      { role: "user", content: question },
    ],
  });
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  for await (const chunk of stream) {
    response.write(`data: ${JSON.stringify({ text: chunk.choices[0]?.delta.content })}\n\n`);
  }
  response.end();
}).listen(Number(process.env.PORT), "127.0.0.1");
