import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/config/index.ts";
import { isPublicHost } from "../../src/network/addresses.ts";

const isPublic = (host) => isPublicHost(new URL(`http://${host}/`));

function spellingsOf(octets) {
  const [a, b, c, d] = octets;
  const whole = octets.reduce((sum, octet) => sum * 256 + octet);
  return [
    octets.join("."),
    `${octets.join(".")}.`,
    String(whole),
    `0x${whole.toString(16)}`,
    octets.map((octet) => `0${octet.toString(8)}`).join("."),
    `${a}.${b * 65_536 + c * 256 + d}`,
    octets.join("。").replace(/\d/g, (digit) => "０１２３４５６７８９"[digit]),
    octets.join("%2e"),
  ];
}

const octet = fc.nat(255);
const between = (min, max) => fc.integer({ min, max });
const under = (first, second = octet) => fc.tuple(fc.constant(first), second, octet, octet);

describe("the address guard", () => {
  test("refuses a private IPv4 address however it is spelled or wrapped in IPv6", () => {
    const privateAddress = fc.oneof(
      under(0),
      under(10),
      under(127),
      under(100, between(64, 127)),
      under(169, fc.constant(254)),
      under(172, between(16, 31)),
      under(192, fc.constant(168)),
      fc.tuple(between(224, 255), octet, octet, octet),
    );
    fc.assert(
      fc.property(privateAddress, (octets) => {
        const groups = Buffer.from(octets).toString("hex").replace(/..../, "$&:");
        const wrapped = [`[::ffff:${groups}]`, `[::${groups}]`, `[64:ff9b::${groups}]`, `[2002:${groups}::1]`];
        expect([...spellingsOf(octets), ...wrapped].filter(isPublic)).toEqual([]);
      }),
    );
  });

  test("accepts the neighbours of private ranges in every spelling", () => {
    const neighbour = fc.oneof(
      under(9),
      under(11),
      under(128),
      under(172, between(32, 255)),
      under(100, between(0, 63)),
    );
    fc.assert(fc.property(neighbour, (octets) => spellingsOf(octets).every(isPublic)));
  });

  test("tells local names and IPv6 addresses from public ones", () => {
    const local = ["localhost", "LOCALHOST.", "a.localhost", "nas", "printer.local", "db.internal.", "tv.home.arpa"];
    expect([...local, "[::]", "[::1]", "[fe80::1]", "[fd12::1]", "[ff02::1]", "[2001::1]"].filter(isPublic)).toEqual(
      [],
    );
    for (const host of ["example.com", "example.com.", "localhost.example.com", "10.example.com", "[2606:4700::1]"])
      expect(isPublic(host), host).toBe(true);
  });

  test("takes exemptions only with a port, and in any spelling", () => {
    const allowed = (value) => parseConfig({ WEB_FETCH_ALLOW_HOSTS: value }).WEB_FETCH_ALLOW_HOSTS;
    expect(allowed("NAS:80, 127.1:443,[::1]:3000")).toEqual(["nas:80", "127.0.0.1:443", "[::1]:3000"]);
    for (const value of ["nas", "http://nas:80", "nas:99999"]) expect(() => allowed(value)).toThrow(/host:port/);
  });
});
