// Keeps something from the server fresh while the page is in view.
import { reconnect, Unreachable } from "./connection.js";

/** @template T */
export class Poll {
    #ask;
    #show;
    #failed;
    #pauseMs;
    #round = 0;
    #isOn = false;

    /**
     * @param {number} pauseMs @param {() => Promise<T>} ask @param {(answer: T) => void} show
     * @param {(error: unknown) => void} failed Not told of an outage, which the page shows as a whole.
     */
    constructor(pauseMs, ask, show, failed) {
        this.#pauseMs = pauseMs;
        this.#ask = ask;
        this.#show = show;
        this.#failed = failed;
        document.addEventListener("visibilitychange", () => this.#isOn && this.start());
    }

    /** Asks at once. An answer to an earlier question is dropped. */
    async start() {
        const round = ++this.#round;
        this.#isOn = true;
        while (round === this.#round && !document.hidden) {
            try {
                const answer = await this.#ask();
                if (round === this.#round) this.#show(answer);
            } catch (error) {
                if (!(error instanceof Unreachable)) this.#failed(error);
                else if (await reconnect()) continue;
            }
            await new Promise((resolve) => setTimeout(resolve, this.#pauseMs));
        }
    }

    stop() {
        this.#round++;
        this.#isOn = false;
    }
}
