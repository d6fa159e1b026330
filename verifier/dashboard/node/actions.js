// Attest, deploy and revoke, for the roles that may.

import { path, post } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { list } from "../format.js";
import { explain } from "../verdict.js";
import { button } from "../widgets.js";
import { askToDeploy } from "./deploy.js";

export function actions(node, profile, me, task) {
  if (me.role === "viewer" || node.status === "revoked") return null;
  const enabled = task.canStart;
  const parts = node.modules.map(({ module }) => [module, path`/nodes/${node.name}/deployments/${module}/attestations`]);
  if (node.firmware && me.role === "admin") parts.push(["the firmware", path`/nodes/${node.name}/firmware/attestations`]);
  if (node.checkpoints && me.role === "admin") parts.push(["the checkpoints", path`/nodes/${node.name}/checkpoints/attestations`]);
  for (const { process } of me.role === "admin" ? node.processes : []) {
    parts.push([process, path`/nodes/${node.name}/processes/${process}/attestations`]);
  }
  return h(
    "div.buttons",
    parts.length > 0 &&
      button("Attest now", () => task.run("Attesting…", () => attest(parts)), { enabled, kind: "primary" }),
    profile?.has_modules && button("Deploy…", () => askToDeploy(node, me, task), { enabled }),
    me.role === "admin" && button("Revoke…", () => askToRevoke(node, task), { enabled, kind: "danger" }),
  );
}

async function attest(parts) {
  const failures = [];
  for (const [name, route] of parts) {
    const result = await post(route, {});
    if (result.status !== "trusted") failures.push(`${name} (${result.detail ?? explain(result.reason).brief.toLowerCase()})`);
    if (result.reason === "unreachable") break; // the others would only wait as long
  }
  if (failures.length) throw new Error(`attestation failed for ${list(failures)}`);
  return `Correct evidence from ${list(parts.map(([name]) => name))}.`;
}

function askToRevoke(node, task) {
  openDialog({
    title: `Revoke ${node.name}?`,
    content: [
      h("p", "The verifier will stop speaking to this node, and will believe nothing under its key. What runs on it keeps running."),
      h("p", h("strong", "This lasts until the chip is given a new key.")),
    ],
    verb: "Revoke",
    kind: "primary danger",
    async submit() {
      await post(path`/nodes/${node.name}/revocation`);
      task.report(`Revoked ${node.name}.`);
    },
  });
}
