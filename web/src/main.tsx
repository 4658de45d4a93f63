import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Door, Invitation, Landing, OneTimeLink } from "./access/door.tsx";
import { api, SIGNED_OUT } from "./api.ts";
import { startOver, useRoute } from "./router.ts";
import { Shell } from "./shell.tsx";
import { useLoad } from "./ui/hooks.ts";
import { Loaded } from "./ui/parts.tsx";

function App(): VNode | null {
  const route = useRoute();
  const loading = useLoad(() => api("GET /site"));
  const { data: site, error, reload } = loading;
  const [wasSignedOut, setSignedOut] = useState(false);
  useEffect(
    () =>
      addEventListener(SIGNED_OUT, () => {
        setSignedOut(true);
        reload();
      }),
    [],
  );
  useEffect(() => {
    if (site) document.title = site.agentName;
  }, [site]);

  if (!site) {
    return error ? (
      <Door title="Not ready">
        <Loaded of={loading}>{() => null}</Loaded>
      </Door>
    ) : null;
  }
  const [place, code = "", when] = route;
  if (place === "sign-in")
    return <OneTimeLink key={code} site={site} onEnter={startOver} code={code} atOnce={when === "now"} />;
  if (place === "invitation") return <Invitation site={site} onEnter={startOver} code={code} />;
  return site.me ? (
    <Shell route={route} agentName={site.agentName} me={site.me} />
  ) : (
    <Landing wasSignedOut={wasSignedOut} site={site} onEnter={reload} />
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
