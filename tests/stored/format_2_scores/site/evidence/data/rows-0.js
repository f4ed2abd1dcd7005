Store.receive("rows-0","eAGFi0kKACAMAxPreyRu//+aKC30ZmAOIRMCYKKPuYhi+IQkq38CtbElvT2FV3YlUJesmL0C4AC72wMJ");
