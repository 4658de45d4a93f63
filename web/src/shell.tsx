import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Me } from "../../src/http/api/contract/session.ts";
import { api } from "./api.ts";
import { Chat } from "./chat/chat.tsx";
import { go, hrefOf } from "./router.ts";
import { useLoad } from "./ui/hooks.ts";
import { Icon, type IconName } from "./ui/icon.tsx";
import { Loaded } from "./ui/parts.tsx";

const PLACES: { name: string; label: string; icon: IconName; forOwner?: boolean }[] = [
  { name: "files", label: "Files", icon: "folder" },
  { name: "memory", label: "Memory", icon: "memory" },
  { name: "automations", label: "Automations", icon: "clock" },
  { name: "account", label: "Account", icon: "person" },
  { name: "console", label: "Console", icon: "chart", forOwner: true },
];

const MADE_UP_ID = /^[\da-f-]{13}$/;

const newChatHref = (): string => hrefOf("chat", crypto.randomUUID().slice(0, 13));

/** Everything but the chat, which should not have to wait for it. */
function OtherPage({ route, me }: { route: string[]; me: Me }): VNode {
  const pages = useLoad(() => import("./pages.tsx"));
  return <Loaded of={pages}>{({ Pages }) => <Pages key={route.join("/")} route={route} me={me} />}</Loaded>;
}

export function Shell({ route, agentName, me }: { route: string[]; agentName: string; me: Me }): VNode {
  const [place = "chat", id] = route;
  const list = useLoad(() => api("GET /conversations"), [route.join("/")]);
  const [isMenuOpen, setMenuOpen] = useState(false);
  useEffect(() => {
    setMenuOpen(false);
    if (place === "chat" && !id) go(newChatHref(), { replace: true });
  }, [route]);
  const current = (isHere: boolean) => (isHere ? "page" : undefined);

  return (
    <div class={isMenuOpen ? "shell menu-open" : "shell"}>
      <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <header class="brand">
        <img src="/icon.svg" alt="" width="26" height="26" />
        <strong>{agentName}</strong>
        <button
          type="button"
          class="quiet square menu-button"
          aria-label="Menu"
          aria-expanded={isMenuOpen}
          onClick={() => setMenuOpen(!isMenuOpen)}
        >
          <Icon name={isMenuOpen ? "close" : "menu"} />
        </button>
      </header>
      <nav class="sidebar" aria-label="Main">
        <button type="button" onClick={() => go(newChatHref())}>
          <Icon name="plus" /> New chat
        </button>
        <div class="conversations">
          <Loaded of={list}>
            {({ conversations }) =>
              conversations.map((conversation) => (
                <a
                  key={conversation.id}
                  href={hrefOf("chat", conversation.id)}
                  aria-current={current(place === "chat" && conversation.id === id)}
                >
                  <span>{conversation.title ?? conversation.id.replace(MADE_UP_ID, "New chat")}</span>
                </a>
              ))
            }
          </Loaded>
        </div>
        <div class="places">
          {PLACES.filter(({ forOwner }) => me.isOwner || !forOwner).map(({ name, label, icon }) => (
            <a key={name} href={hrefOf(name)} aria-current={current(place === name)}>
              <Icon name={icon} /> {label}
            </a>
          ))}
        </div>
      </nav>
      <main tabIndex={-1}>
        {place !== "chat" ? (
          <OtherPage route={route} me={me} />
        ) : (
          id && <Chat key={id} id={id} agentName={agentName} me={me} onSent={list.reload} />
        )}
      </main>
    </div>
  );
}
