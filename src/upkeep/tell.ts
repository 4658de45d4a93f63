import { sendText } from "../channels/delivery.ts";
import { ChannelOffError, channelFor } from "../channels/index.ts";
import { inDialect } from "../commands/command.ts";
import type { Services } from "../services.ts";
import { atomically, type Statement } from "../store/database.ts";
import type { Address } from "../store/outbox.ts";

/** Says something that no message asked for. `along` is committed even if there is nowhere left to say it. */
export async function tell(
  services: Services,
  address: Address | null,
  name: string,
  text: string,
  along: Statement[] = [],
): Promise<void> {
  try {
    if (address)
      return await sendText(
        services,
        address,
        name,
        inDialect(channelFor(services, address.route.channel), text),
        along,
      );
  } catch (error) {
    if (!(error instanceof ChannelOffError)) throw error;
  }
  await atomically(services.db, along);
}
