// Shows the state of the connection: a bar while the server is away, and a dialog while it wants a token.
import { tryNow, useToken, watchConnection } from "./connection.js";
import { byId } from "./dom.js";

const REASONS = {
    up: "",
    locked: "",
    refused: "The server does not know that token.",
    down: "The server does not answer. The page will sign in as soon as it does.",
};

export function showConnection() {
    const dialog = byId("sign-in", HTMLDialogElement);
    const field = byId("token", HTMLInputElement);
    let isSignedIn = false;
    let isAsking = false;

    watchConnection((state) => {
        isAsking = state === "down" ? isAsking : state !== "up";
        const hasChanged = isSignedIn && state === "refused";
        isSignedIn = state === "down" ? isSignedIn : state === "up";
        byId("refusal", HTMLElement).textContent = hasChanged
            ? "The server no longer takes your token."
            : REASONS[state];
        byId("away", HTMLElement).hidden = state !== "down" || isAsking;
        if (!isAsking) {
            dialog.close();
            field.value = "";
        } else if (state !== "down") {
            dialog.showModal();
            field.select();
        }
    });
    dialog.addEventListener("close", () => isAsking && dialog.showModal()); // by Escape, which would leave no way in
    dialog.addEventListener("submit", (event) => {
        event.preventDefault();
        useToken(field.value);
    });
    byId("try-now", HTMLButtonElement).addEventListener("click", tryNow);
    addEventListener("online", tryNow);
}
