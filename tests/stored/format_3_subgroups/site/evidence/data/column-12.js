Store.receive("column-12","eAFjYGJkYGJkhmBmGIORmQHOYIIzGJkpV8tIimLK1ZKkeDCoBQDU+wJZ");
