// Each system's counts in some rows: all together, or by the groups of a column.

const Counts = (() => {
  /** @param {Uint32Array} rows @param {Codes | undefined} codes @param {number} size */
  function sizes(rows, codes, size) {
    const counts = new Float64Array(size);
    if (!codes) counts[0] = rows.length;
    else for (let index = 0; index < rows.length; index++) counts[codes[rows[index]]]++;
    return counts;
  }

  /** For each code: how many are correct in neither, the system alone, the baseline alone, and both;
   * then how many the system has no row for, and how many it has correct that the baseline has no row for.
   * @param {Uint32Array} rows @param {Codes | undefined} codes @param {number} size @param {System[]} pair */
  async function outcomes(rows, codes, size, pair) {
    const columns = pair.map((system) => Site.withRole("status", system)[0]);
    const [own, other] = await Promise.all(columns.map(Store.codes));
    const correct = columns[0].values?.indexOf(Site.statuses.correct);
    const absent = columns[0].values?.indexOf(Site.statuses.absent);
    const counts = new Uint32Array(6 * size);
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index];
      let cell = (own[row] === correct ? 1 : 0) + (other[row] === correct ? 2 : 0);
      if (own[row] === absent) cell = 4;
      else if (cell === 1 && other[row] === absent) cell = 5;
      counts[(codes ? 6 * codes[row] : 0) + cell]++;
    }
    return counts;
  }

  /** A missing score counts as 0. @param {Uint32Array} rows @param {Codes | undefined} codes @param {number} size @param {System} system */
  async function scores(rows, codes, size, system) {
    const [column] = Site.withRole("score", system);
    const sums = new Float64Array(size);
    if (!column) return sums;
    const [ranks, numbers] = await Promise.all([Store.codes(column), Store.numbers(column)]);
    for (let index = 0; index < rows.length; index++) {
      const rank = ranks[rows[index]];
      if (rank < numbers.length) sums[codes ? codes[rows[index]] : 0] += numbers[rank];
    }
    return sums;
  }

  /** How often it predicts each value. @param {Uint32Array} rows @param {System} system */
  async function predictions(rows, system) {
    const { codes, values } = await Store.coded(Site.withRole("label", system)[0]);
    const counts = sizes(rows, codes, values.length);
    return new Map(values.map((value, code) => [value, counts[code]]));
  }

  /** Every group, the empty ones too. An item is in the group of each of its tags.
   * @param {Found} found @param {Uint32Array} rows @param {Column} [column] @returns {Promise<Group[]>} */
  async function groups({ view, signal }, rows, column, systems = Site.systems) {
    const { codes, values } = column ? await Store.coded(column) : { codes: undefined, values: [""] };
    const blank = () => systems.map(() => ({ count: 0, correct: 0, gained: 0, lost: 0, score: 0, predicted: 0 }));
    const all = new Map((column?.tags ?? values).map((value) => [value, { value, count: 0, systems: blank() }]));
    const byCode = values.map((value, code) =>
      (column?.members?.[code] ?? [value]).flatMap((one) => all.get(one) ?? []),
    );
    for (const [code, count] of sizes(rows, codes, values.length).entries())
      for (const group of byCode[code]) group.count += count;
    for (const [place, system] of systems.entries()) {
      const counts = await outcomes(rows, codes, values.length, [system, Site.baselineOf(view)]);
      const sums = await scores(rows, codes, values.length, system);
      const predicted = Site.hasLabels && column === Site.expected ? await predictions(rows, system) : undefined;
      for (const [code, some] of byCode.entries()) {
        for (const { value, systems: tallies } of some) {
          const tally = tallies[place];
          const [neither, gained, lost, both, , unpaired] = counts.subarray(6 * code, 6 * code + 6);
          tally.count += neither + gained + lost + both + unpaired;
          tally.correct += gained + both + unpaired;
          tally.gained += gained;
          tally.lost += lost;
          tally.score += sums[code];
          tally.predicted = predicted?.get(value) ?? 0;
        }
      }
      await Store.breathe(signal);
    }
    return [...all.values()];
  }

  return { groups };
})();
