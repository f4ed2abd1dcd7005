Store.receive("numbers-8","eAEBEADv/wAAAAAAAAAAAAAAAAAA8D8CLwEw");
