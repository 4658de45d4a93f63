import { BlockList, isIPv4 } from "node:net";

function rangesOf(family: "ipv4" | "ipv6", cidrs: string[]): (address: string) => boolean {
  const ranges = new BlockList();
  for (const [network = "", bits] of cidrs.map((cidr) => cidr.split("/")))
    ranges.addSubnet(network, Number(bits), family);
  return (address) => ranges.check(address, family);
}

/** What IANA's special-purpose registry marks as not globally reachable, and multicast. */
const isSpecialV4 = rangesOf("ipv4", [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
]);

/** Loopback, link-local, unique-local, mapped IPv4 and NAT64 all lie outside this range. */
const isGlobalV6 = rangesOf("ipv6", ["2000::/3"]);

/** Documentation, and the tunnels that can carry any IPv4 address inside. */
const isSpecialV6 = rangesOf("ipv6", ["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"]);

const LOCAL_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|lan|home\.arpa)$/;

/**
 * Whether a URL's host can be on the public internet. The URL parser has already turned every
 * spelling of an address (decimal, octal, hex, short, full-width) into the one that is checked here.
 */
export function isPublicHost({ hostname }: URL): boolean {
  if (hostname.startsWith("[")) {
    const address = hostname.slice(1, -1);
    return isGlobalV6(address) && !isSpecialV6(address);
  }
  const name = hostname.split(".").filter(Boolean).join(".");
  return isIPv4(name) ? !isSpecialV4(name) : !LOCAL_NAME.test(name);
}

/** `host:port`, with the port written out even if it is the default. */
export function endpointOf({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
