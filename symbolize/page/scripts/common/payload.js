// Reads the tables that payload.c wrote into the page.
import { find } from "./dom.js";

export class Payload {
  /** @type {Map<string, Float64Array>} */
  #columns = new Map();
  #texts;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const decoder = new TextDecoder();
    let at = 0;
    while (bytes[at]) {
      const end = bytes.indexOf(0, at);
      const count = new Float64Array(1);
      const start = readNumbers(bytes, end + 1, count);
      const column = new Float64Array(count[0]);
      this.#columns.set(decoder.decode(bytes.subarray(at, end)), column);
      at = readNumbers(bytes, start, column);
    }
    this.#texts = decoder.decode(bytes.subarray(at + 1)).split("\0");
  }

  static async load() {
    const text = atob(find("#payload").textContent);
    const packed = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Payload(new Uint8Array(await new Response(stream).arrayBuffer()));
  }

  /** @param {string} name "table.column" */
  numbers(name) {
    return /** @type {Float64Array} */ (this.#columns.get(name));
  }

  /** For a column that holds rows of another table. @param {string} name */
  indexes(name) {
    return new Uint32Array(this.numbers(name));
  }

  /** @param {string} name */
  texts(name) {
    return Array.from(this.numbers(name), (number) => this.#texts[number]);
  }
}

/** Undoes payload_signed. @param {number} number */
export function signed(number) {
  return number % 2 ? -(number + 1) / 2 : number / 2;
}

/** Fills `numbers` from LEB128, and returns where they end.
 * @param {Uint8Array} bytes @param {number} at @param {Float64Array} numbers */
function readNumbers(bytes, at, numbers) {
  for (let index = 0; index < numbers.length; index++) {
    let byte = bytes[at++];
    let number = byte & 0x7f;
    for (let scale = 0x80; byte & 0x80; scale *= 0x80) {
      byte = bytes[at++];
      number += (byte & 0x7f) * scale;
    }
    numbers[index] = number;
  }
  return at;
}
