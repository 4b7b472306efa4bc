"""From posterior draws to distributions, joint simulations and scores at new sites."""
