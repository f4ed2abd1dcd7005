// The shapes that the scripts share. This file is only for the type check.

/**
 * As export.py describes it. A column has `values` if it is stored as codes into them, and `ranks` if it can be sorted by.
 * @typedef {object} Column
 * @property {string} name
 * @property {string} role
 * @property {string} kind
 * @property {string} title
 * @property {number} number
 * @property {string} [system]
 * @property {string} [part] - of a system's shown column: its name without the system's
 * @property {string} [reference] - of a paired outcome: the system that it is against
 * @property {boolean} [empty]
 * @property {Record<string, string>} [wording]
 * @property {number} [list]
 * @property {string[]} [values]
 * @property {number} [width] - of a code or a rank, in bytes
 * @property {number} [ranks] - how many there are; the blank's comes after them
 * @property {string[]} [tags]
 * @property {string[][]} [members] - the tags of each value
 */

/** @typedef {{name: string, title: string, colour: string}} System */

/**
 * @typedef {object} About
 * @property {number} count
 * @property {string} version
 * @property {Column[]} columns
 * @property {string[][]} lists
 * @property {boolean} hasLabels
 * @property {[string, string][]} labelNames
 * @property {System[]} systems
 * @property {number[]} starts - the first row of each shard, and then the count
 * @property {string[]} firstIds
 * @property {{correct: string, missing: string, absent: string, others: string[], answered: string[]}} statuses
 * @property {Record<keyof State, string>} keys
 * @property {{min: string, max: string}} bounds - what stands before a column's name
 * @property {string} allTags - the prefix of a key that requires every one of its tags
 * @property {{formula: string, harmless: string, needsQuotes: string}} csv
 */

/** @typedef {Record<"search" | "page" | "sort" | "by" | "order" | "baseline" | "item" | "view", string>} State */
/** @typedef {Map<string, Set<string>>} Filters */
/** @typedef {State & {filters: Filters}} View */
/** @typedef {Uint8Array | Uint16Array | Uint32Array} Codes */

/**
 * @typedef {object} Shard
 * @property {number} start
 * @property {number} stop
 * @property {(column: Column) => Codes} codes
 * @property {(column: Column) => string[]} texts
 * @property {(column: Column, row: number) => string} cell
 */

/** @typedef {(column: Column | undefined) => string} Cells - of one item */

/**
 * A view, worked out. `rows` stand in the file's order, and `listed` in the order of the page.
 * @typedef {{view: View, masks: Map<string, Uint8Array>, rows: Uint32Array, listed: Uint32Array, signal: AbortSignal}} Found
 */

/** @typedef {{count: number, correct: number, gained: number, lost: number, score: number, predicted: number}} Tally */
/** @typedef {{value: string, count: number, systems: Tally[]}} Group */
/** @typedef {Node | string | null | undefined | false | Children} Child */
/** @typedef {Array<Child>} Children */
