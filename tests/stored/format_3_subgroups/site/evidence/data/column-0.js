Store.receive("column-0","eAFjYGBkggM6MIe7dXBAJhMARP8Csw==");
