"""The article's weights D, and the exact arithmetic behind them."""
