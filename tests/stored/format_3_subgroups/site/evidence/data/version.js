Store.receive("version","ad812c6666f1");
