"""pPadé, the qualitative tree and the envisionment, after Žabkar, Bratko & Mohan (2008)."""
