// Reads the tables that payload.c wrote into the page.
import { find } from "./dom.js";

export class Payload {
  /** @type {Map<string, {count: number, bytes: Uint8Array}>} */
  #columns = new Map();
  #texts;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const decoder = new TextDecoder();
    let at = 0;
    while (bytes[at]) {
      const end = bytes.indexOf(0, at);
      const sizes = new Float64Array(2);
      const start = readNumbers(bytes, end + 1, sizes);
      const name = decoder.decode(bytes.subarray(at, end));
      at = start + sizes[1];
      this.#columns.set(name, { count: sizes[0], bytes: bytes.subarray(start, at) });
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

  /** @template {Float64Array | Uint32Array} Column
   * @param {string} name "table.column" @param {new (count: number) => Column} Kind */
  #read(name, Kind) {
    const stored = this.#columns.get(name);
    if (!stored) throw new Error(`it has no column ${name}`);
    const column = new Kind(stored.count);
    // Where no number takes a second byte, the bytes are the numbers.
    if (stored.bytes.length === stored.count) column.set(stored.bytes);
    else readNumbers(stored.bytes, 0, column);
    return column;
  }

  /** @param {string} name @returns {Float64Array} */
  numbers(name) {
    return this.#read(name, Float64Array);
  }

  /** For a column that holds rows of another table. @param {string} name @returns {Uint32Array} */
  indexes(name) {
    return this.#read(name, Uint32Array);
  }

  /** @param {string} name */
  texts(name) {
    return Array.from(this.numbers(name), (number) => this.#texts[number]);
  }
}

/** Undoes payload_signed. @param {number} number */
export function signed(number) {
  return number & 1 ? -(number + 1) / 2 : number / 2;
}

/** Fills `numbers` from LEB128, and returns where they end.
 * @param {Uint8Array} bytes @param {number} at @param {Float64Array | Uint32Array} numbers */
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
