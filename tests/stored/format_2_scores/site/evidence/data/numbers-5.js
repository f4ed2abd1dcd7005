Store.receive("numbers-5","eAEBEADv/wAAAAAAAAAAAAAAAAAA0D8B7wEQ");
